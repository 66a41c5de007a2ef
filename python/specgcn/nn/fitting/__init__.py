"""From a model and data to weights and predictions: estimators, tasks, the loop and its file."""
