# %% [markdown]
r"""
# Exercises 1: the causal mask

<!-- zh -->

# 练习 1：因果掩码
"""

# %%
import math

import torch

from lecture_lib import check, set_language
from lecture_lib.grading.progress import progress
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
# <solution>
three_position_mask = [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
# <blank>
# three_position_mask = ...
# </solution>

# %%
check("three_position_mask", three_position_mask)

# %%
# <solution>
a2_explanation = tr("Position 2 cannot see position 3.", "位置 2 看不到位置 3。")
# <blank>
# a2_explanation = ""
# </solution>


# %%
def masked_attention(q, k, v, mask):
    # <solution>
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    return torch.where(mask, scores, -math.inf).softmax(dim=-1) @ v
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("masked_attention", masked_attention)

# %%
progress("01_causal_mask", globals())

# %% tags=["solution"]
assert progress("01_causal_mask", globals()).all_passed
