"""What users do with a trained model: predict, evaluate, export and time."""
