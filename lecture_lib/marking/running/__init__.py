"""The second stage of marking: run one notebook in a process of its own, within limits."""
