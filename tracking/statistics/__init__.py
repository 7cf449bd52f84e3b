"""How sure a comparison is, from each image's counts and each seed's scores. It knows no store."""
