"""The exercises' checks: one module or folder for each lesson, named after it.

The registry reads `EXERCISES` and `QUESTIONS` from every module here and in the folders.
"""
