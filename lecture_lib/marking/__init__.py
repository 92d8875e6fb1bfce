"""Marking saved notebooks: `lecture grade` and `lecture check`. Nothing here is public.

`whole_class` takes a class through the three stages: `intake/`, `running/` and `results/`.
The command's own process does the first and the last. For the second it starts one supervisor for
each core, which starts one runner for each notebook. Only a runner runs a student's code.
"""
