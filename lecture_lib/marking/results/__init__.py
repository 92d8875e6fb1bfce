"""The third stage of marking: from checked answers to marks, the gradebook, pages and uploads."""
