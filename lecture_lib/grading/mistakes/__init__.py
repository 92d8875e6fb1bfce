"""The mistakes that students make in each function, as options of a reference: one file a subject.

The exercises in `checks/` refer to these. `diagnosis/known.py` searches their combinations.
"""
