"""Write the embeddings of the second look's captions. It needs PyTorch and Transformers.

python -m svp_trainer.people.embed_captions [FILE]
"""

import sys

import numpy as np
import torch
from transformers import AutoTokenizer, SiglipTextModel

from stream_svp.for_trainer.measuring import CAPTIONS, EMBEDDINGS, SIGLIP, TEMPLATES

_TOKENS = 64  # as in the network's training


def main() -> None:
    source = SIGLIP.repository
    tokenizer = AutoTokenizer.from_pretrained(source, revision=SIGLIP.revision)
    network = SiglipTextModel.from_pretrained(source, revision=SIGLIP.revision)
    rows = []
    for caption in (caption for captions in CAPTIONS.values() for caption in captions):
        texts = [template.format(caption) for template in TEMPLATES]
        tokens = tokenizer(texts, padding="max_length", max_length=_TOKENS, return_tensors="pt")
        with torch.no_grad():
            each = network(input_ids=tokens.input_ids).pooler_output
        mean = torch.nn.functional.normalize(each).mean(0)
        rows.append((mean / mean.norm()).numpy())
    np.save(sys.argv[1] if sys.argv[1:] else EMBEDDINGS, np.array(rows, np.float16))


if __name__ == "__main__":
    main()
