"""`preset="best"`: several kinds of model, each over folds, blended into one."""
