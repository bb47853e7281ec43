"""What is stored for AutoELM, and how its older files are converted."""
