# The public names. Editors and mypy read this file, and lazy_loader does too.

from .auditing.audit import assert_causal as assert_causal
from .auditing.audit import audit as audit
from .decoding import generate as generate
from .display.streaming import stream_text as stream_text
from .experiments.text import load_text as load_text
from .experiments.training import train as train
from .grading.checking import check as check
from .grading.progress import progress as progress
from .language import set_language as set_language
from .nn.attention import MultiHeadAttention as MultiHeadAttention
from .nn.attention import attention as attention
from .nn.attention import causal_mask as causal_mask
from .nn.attention import merge_masks as merge_masks
from .nn.attention import padding_mask as padding_mask
from .nn.attention import prefix_mask as prefix_mask
from .nn.block import Block as Block
from .nn.block import FeedForward as FeedForward
from .nn.block import GatedFeedForward as GatedFeedForward
from .nn.block import LayerNorm as LayerNorm
from .nn.block import RMSNorm as RMSNorm
from .nn.block import parallel as parallel
from .nn.block import post_norm as post_norm
from .nn.block import pre_norm as pre_norm
from .nn.builders import make_block as make_block
from .nn.builders import make_decoder as make_decoder
from .nn.builders import make_encoder as make_encoder
from .nn.builders import make_encoder_decoder as make_encoder_decoder
from .nn.cache import KVCache as KVCache
from .nn.losses import answer_only_loss as answer_only_loss
from .nn.losses import next_token_loss as next_token_loss
from .nn.losses import token_losses as token_losses
from .nn.model import DecoderOnly as DecoderOnly
from .nn.model import Encoder as Encoder
from .nn.model import EncoderDecoder as EncoderDecoder
from .nn.model import Stack as Stack
from .nn.positions import LearnedPositions as LearnedPositions
from .nn.positions import RelativePositionBias as RelativePositionBias
from .nn.positions import RotaryPositions as RotaryPositions
from .nn.positions import SinusoidalPositions as SinusoidalPositions
from .pretrained.loading import load_pretrained as load_pretrained
from .pretrained.tokenizer import load_tokenizer as load_tokenizer
from .reading.read_block import read_block as read_block

__all__: list[str]
