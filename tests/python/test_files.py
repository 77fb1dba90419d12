"""Tensor and image files load_input `texelrt run`, against NumPy and Pillow as references."""

import io
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import DEMO, identity, save
from PIL import Image, ImageOps

PHOTO = Image.open(DEMO / "picture.png").crop((60, 20, 100, 50))
VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 5


@pytest.fixture
def load_input(cli):
    """Returns the tensor that a model input with this declaration receives from a file."""

    def run(declaration, file, *options):
        cli("run", save(identity(declaration)), "-b", "cpu", "-i", file, "-o", "out", *options)
        return np.load("out/output_0.npy")

    return run


def encode_npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def to_nchw(image):
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None] / 255


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("code", ["<f4", ">f4", "<f8", ">f8"])
def test_npy_forms(load_input, code, order, version):
    Path("dé jà=vu.npy").write_bytes(encode_npy(VALUES.astype(code, order), version))
    np.testing.assert_array_equal(load_input("float[2, 3, 4]", "dé jà=vu.npy"), VALUES, strict=True)


@pytest.mark.parametrize(
    ("declaration", "array"),
    [
        ("int64", np.array(-(2**60) - 1)),
        ("bool[3]", np.array([True, False, True])),
        ("float16[2]", np.array([0.1, -np.inf], np.float16)),
        ("uint8[0, 3]", np.zeros((0, 3), np.uint8)),
        ("double[1]", np.array([0.1])),
    ],
)
def test_types_survive_npy_and_pb(load_input, declaration, array):
    np.save("x.npy", array)
    onnx.save_tensor(onnx.numpy_helper.from_array(array), "x.pb")
    for file in ("x.npy", "x.pb"):
        np.testing.assert_array_equal(load_input(declaration, file), array, strict=True)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (encode_npy(VALUES)[:-1], "95 bytes of data"),
        (encode_npy(VALUES)[:40], "header is truncated"),
        (encode_npy(VALUES).replace(b"(2, 3, 4)", b"(2,-3, 4)"), "negative extent"),
        (encode_npy(VALUES).replace(b"(2, 3, 4)", b"(2, x, 4)"), "damaged shape"),
        (encode_npy(VALUES).replace(b"descr", b"other"), "no 'descr'"),
        (encode_npy(VALUES.astype(np.complex64)), "'<c8' is not supported"),
        (encode_npy(np.array(["text"])), "'<U4' is not supported"),
        (b"PK\x03\x04", ".npz"),
        (b"", "not a complete .npy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_npy(refusal, contents, cause):
    Path("x.npy").write_bytes(contents)
    message = refusal("run", save(identity("float[2, 3, 4]")), "-i", "x.npy")
    assert "'x.npy'" in message
    assert cause in message


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_png_modes(load_input, mode):
    PHOTO.convert(mode).save("x.png")
    expected = to_nchw(Image.open("x.png").convert("RGB"))
    np.testing.assert_allclose(load_input("float[1, 3, h, w]", "x.png"), expected, atol=1e-6)


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_png_with_a_transparent_colour(load_input, mode):
    image = PHOTO.convert(mode)
    image.save("x.png", transparency=image.getpixel((3, 3)))
    expected = to_nchw(Image.open("x.png").convert("RGBA"))
    np.testing.assert_allclose(load_input("float[1, 4, h, w]", "x.png"), expected, atol=1e-6)


def test_png_keeps_16_bits(load_input):
    samples = np.array([[0, 1, 300], [40_000, 65_534, 65_535]], np.uint16)
    Image.fromarray(samples).save("x.png")
    np.testing.assert_allclose(load_input("float[1, 1, h, w]", "x.png")[0, 0], samples / 65_535, atol=1e-7)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_exif_orientation(load_input, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    PHOTO.save("x.JPG", exif=exif, subsampling=0, progressive=orientation % 2 == 0)
    expected = to_nchw(ImageOps.exif_transpose(Image.open("x.JPG")))
    np.testing.assert_allclose(load_input("float[1, 3, h, w]", "x.JPG"), expected, atol=3 / 255)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_png_exif_orientation(load_input, orientation, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[0x112] = orientation
    PHOTO.save("x.png", exif=exif)
    expected = to_nchw(ImageOps.exif_transpose(Image.open("x.png")))
    np.testing.assert_allclose(load_input("float[1, 3, h, w]", "x.png"), expected, atol=1e-6)


def test_exif_after_other_chunks_or_segments(load_input):
    exif = Image.Exif()
    exif[0x112] = 6
    for name in ("x.png", "x.jpg"):
        PHOTO.save(name, exif=exif)
    png, jpeg = Path("x.png").read_bytes(), Path("x.jpg").read_bytes()
    start, end = png.index(b"eXIf") - 4, png.index(b"IDAT") - 4
    Path("x.png").write_bytes(png[:start] + png[end:-12] + png[start:end] + png[-12:])
    Path("x.jpg").write_bytes(jpeg[:2] + b"\xff\xff\xfe\x00\x09comment" + jpeg[2:])
    for name in ("x.png", "x.jpg"):
        assert load_input("float[1, 3, h, w]", name).shape[2:] == PHOTO.size


@pytest.mark.parametrize("image_format", ["WebP", "TIFF", "BMP", "GIF", "AVIF"])
@pytest.mark.parametrize("name", ["x.{}", "x.png", "x"])
def test_unsupported_image_format_is_named(refusal, image_format, name):
    name = name.format(image_format.lower())
    PHOTO.save(name, image_format)
    assert f"{image_format} format" in refusal("run", save(identity("float[1, 3, h, w]")), "-i", name)


@pytest.mark.parametrize(
    ("contents", "cause"), [(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"), (b"1,2,3\n4,5,6\n7,8,9\n", "text/")]
)
def test_other_input_formats_are_named(refusal, contents, cause):
    Path("x").write_bytes(contents)
    assert cause in refusal("run", save(identity("float[1, 3, h, w]")), "-i", "x")


@pytest.mark.parametrize(("element_type", "value"), [("float", 1e40), ("float", -1e40), ("float16", 70_000.0)])
def test_overflowing_input_is_refused(refusal, load_input, element_type, value):
    np.save("x.npy", [1, value])
    assert "at index [1]" in refusal("run", save(identity(f"{element_type}[2]")), "-i", "x.npy")
    np.save("x.npy", [np.inf, np.nan, 1e-60])
    np.testing.assert_array_equal(load_input(f"{element_type}[3]", "x.npy"), [np.inf, np.nan, 0])


@pytest.mark.parametrize(
    ("element_type", "options", "cause"),
    [
        ("float", ["--range", "1e40"], "finite"),
        ("float", ["--std", "1e-40"], "finite"),
        ("float", ["--mean", "nan"], "finite"),
        ("float16", ["--range", "1e6"], "cannot hold"),
        ("int8", [], "cannot hold"),
        ("uint8", ["--mean", "255"], "cannot hold"),
        ("int16", ["--range", "65535"], "cannot hold"),
        ("int32", ["--range", "1e12"], "cannot hold"),
    ],
)
def test_overflowing_preprocessing_is_refused(refusal, element_type, options, cause):
    PHOTO.save("x.png")
    assert cause in refusal("run", save(identity(f"{element_type}[1, 3, h, w]")), "-i", "x.png", *options)


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_truncated_images(refusal, name):
    PHOTO.save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    assert "truncated" in refusal("run", save(identity("float[1, 3, h, w]")), "-i", name)


def test_the_input_decides_layout_type_and_size(load_input):
    PHOTO.save("x.png")
    np.testing.assert_array_equal(load_input("uint8[n, h, w, 3]", "x.png")[0], PHOTO)
    np.testing.assert_array_equal(
        load_input("float[h, w, 3]", "x.png", "--bgr", "--range", 255).round()[..., ::-1], PHOTO
    )
    grey = np.asarray(PHOTO.convert("L").resize((28, 28), Image.Resampling.BICUBIC)) / 255
    np.testing.assert_allclose(load_input("float[n, 28, 28]", "x.png")[0], grey, atol=2 / 255)


def test_a_classifiers_preprocessing(load_input):
    PHOTO.save("x.png")
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    options = ["--resize", 18, "--mean", "0.485,0.456,0.406", "--std", "0.229, 0.224, 0.225"]
    restored = load_input("float[1, 3, 16, 16]", "x.png", *options) * deviation[:, None, None] + mean[:, None, None]
    expected = to_nchw(PHOTO.resize((24, 18), Image.Resampling.BICUBIC).crop((4, 1, 20, 17)))
    np.testing.assert_allclose(restored, expected, atol=1.5 / 255)


def test_image_round_trip(cli):
    PHOTO.save("x.png")
    cli("run", save(identity("float[1, 3, h, w]")), "-i", "x.png", "-o", "new directory/y.png", "--bgr", "--range", 255)
    np.testing.assert_array_equal(Image.open("new directory/y.png"), PHOTO)
