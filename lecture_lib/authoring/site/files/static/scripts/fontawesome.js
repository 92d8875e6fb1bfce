// This takes the place of the theme's script of 1.5 MB. Its style sheet draws the same icons.
