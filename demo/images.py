"""The images on which the demo network is trained and evaluated. README.md credits each."""

from PIL import Image
from skimage import data

TRAINING = ("chelsea", "rocket", "hubble_deep_field", "retina", "brick", "grass", "gravel", "text")
HELD_OUT = ("astronaut", "coffee", "camera")


def load_image(name: str) -> Image.Image:
    """One of scikit-image's bundled images, as RGB."""
    return Image.fromarray(getattr(data, name)()).convert("RGB")


def scale_image(image: Image.Image, factor: float) -> Image.Image:
    """Bicubic resampling: used for the network's inputs, and as the baseline."""
    size = (round(image.width * factor), round(image.height * factor))
    return image.resize(size, Image.Resampling.BICUBIC)


def crop_to_even_size(image: Image.Image) -> Image.Image:
    return image.crop((0, 0, image.width // 2 * 2, image.height // 2 * 2))
