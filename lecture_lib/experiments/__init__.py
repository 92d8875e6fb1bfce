"""Generated data, the reader of a student's text, training and measurements."""
