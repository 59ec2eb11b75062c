"""The ops of target statistics. A *key* is a category, or a combination of several and splits."""
