"""The area under a ROC or a precision-recall curve."""
