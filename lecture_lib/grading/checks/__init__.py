"""The exercises, by topic. The registry reads `EXERCISES` and `QUESTIONS` from every module here.

These files hold the right answers. Students: try the hints first.
"""
