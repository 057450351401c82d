"""The table that labelling hands to training: one row per image, with its segments and their labels."""

import pyarrow as pa

from ioid import tables

SEGMENT = pa.struct(
    [
        ("id", pa.int64()),  # Unique within its image. In a panoptic source, the id in the PNG.
        ("category_id", pa.int32()),
        ("iscrowd", pa.bool_()),
        ("bbox", pa.list_(pa.float32())),  # x, y, width, height, as in COCO's files
        ("area", pa.float32()),
        ("segmentation", pa.string()),  # JSON of COCO polygons or RLE. Null in a panoptic source.
        ("is_ioi", pa.bool_()),
        ("interest", pa.float32()),  # the share of the image's captions that refer to it
        ("origin", pa.string()),  # who made the label: rule, person or source
    ]
)

MENTION = pa.struct([("category_id", pa.int32()), ("interest", pa.float32())])

EXAMPLES = tables.declare(
    "examples",
    1,
    [
        ("source", pa.string()),
        ("image_id", pa.int64()),
        ("file_name", pa.string()),
        ("image_url", pa.string()),  # a URL, or a path that is absolute or relative to the repository
        ("mask_url", pa.string()),  # the panoptic PNG. Null in an instances source, whose stuff is unknown.
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("split", pa.string()),  # train, validation or test
        ("labelled", pa.bool_()),  # False without captions, or when the filter drops them all: interest is unknown.
        ("captions", pa.list_(pa.string())),
        ("segments", pa.list_(SEGMENT)),
        # Stuff categories that the captions could mean, whether or not the source annotates stuff.
        ("stuff_mentions", pa.list_(MENTION)),
    ],
)
