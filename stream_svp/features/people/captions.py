"""The sentences with which the second look compares a picture, by what each of them means.

`captions.npy` holds their embeddings, in this order, so the network's text side is never fetched.
After a change here, run `python -m svp_trainer.people.embed_captions`, and raise
`description.VERSION`.
"""

from pathlib import Path

EMBEDDINGS = Path(__file__).with_suffix(".npy")

TEMPLATES = ("a photo of {}.", "security camera footage of {}.")
"""A caption's embedding is the mean of these."""

CAPTIONS = {
    "floor": (
        "a person lying on the floor",
        "a person sitting on the floor",
        "a person on hands and knees on the floor",
        "a person who has fallen on the floor",
        "a person collapsed on the ground",
        "a person kneeling on the floor",
        "a person lying on the floor next to a bed",
        "a person lying face down on the floor",
        "a person sitting on the ground",
        "a person lying on a carpet",
    ),
    "bed": (
        "a person lying in bed",
        "a person sleeping on a bed",
        "a person lying on a sofa",
        "a person asleep under a duvet",
        "a person lying on top of a bed",
        "a person lying on a mattress above the floor",
        "a person sleeping on a couch",
        "a person lying on a bed next to a carpet",
        "a person under a blanket in bed",
        "the legs of a person lying on a bed",
        "a person curled up on a bed",
    ),
    "up": (
        "a person standing",
        "a person walking",
        "a person bending over",
        "a person sitting on a chair",
        "a person sitting on a bed",
        "a person sitting on a sofa",
        "the legs of a standing person",
        "a person sitting in an armchair",
        "a person standing next to a bed",
        "a person standing on the floor",
        "a person walking across the floor",
        "a person bending down to pick something up",
        "feet standing on the floor",
        "a person sitting on the edge of a bed",
        "a person sitting at a desk",
        "a person in a wheelchair",
        "a person standing in a room",
        "a person leaning over a bed",
        "a person standing with bent knees",
    ),
    "nobody": (
        "an empty room",
        "an empty bed",
        "a bare floor",
        "a carpet",
        "furniture",
        "an empty chair",
        "an empty sofa",
        "a dog on the floor",
        "a cat on the floor",
        "clothes on the floor",
        "a bag on the floor",
        "a wall and a door",
        "sunlight on the floor",
        "an empty floor next to a bed",
        "a desk and an office chair",
        "shoes on the floor",
        "an empty bedroom",
        "a rug on the floor",
        "a pile of laundry",
        "a dark empty room",
        "a wooden cabinet",
        "an unmade bed with nobody in it",
        "a blanket on the floor",
        "a shadow on the floor",
        "a table",
        "a curtain",
        "the corner of an empty room",
    ),
}
