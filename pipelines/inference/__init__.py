"""What a predictor does around its model. A logged model carries a copy of all of this."""
