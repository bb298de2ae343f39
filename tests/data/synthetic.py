"""Small data sets for the tests."""

import io
import zipfile

import numpy as np
from PIL import Image


def image_bytes(image=None, format="JPEG", **options):
    image = image or Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), dtype=np.uint8))
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


JPEG = image_bytes()


def write(root, *images, files=()):
    """Write a 40 x 30 image under each name, and `files`, a dict of text or bytes."""
    for name, content in (dict.fromkeys(images, JPEG) | dict(files)).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def zip_bytes(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def labelled(dataset):
    """{split: {file name: "class+class"}}"""
    return {
        split: {sample.path.name: "+".join(dataset.classes[label] for label in sample.labels) for sample in samples}
        for split, samples in dataset.splits.items()
    }


def said(dataset):
    return "\n".join(dataset.warnings)


def mask_png(size=(40, 30), value=255):
    """A mask whose left half, to a third of its height, has `value`."""
    mask = Image.new("L" if isinstance(value, int) else "RGB", size)
    mask.paste(value, (0, 0, size[0] // 2, size[1] // 3))
    return image_bytes(mask, "PNG")
