"""Data sets known by name: MNIST inside the package, and its relatives downloaded once."""

import string
import zipfile
from pathlib import Path

from inkgrad.data.formats.idx import open_idx
from inkgrad.data.source import Source
from inkgrad.files import cache_folder, replacing

IDX_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
ADDRESSES = {
    "fashion-mnist": "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    "kmnist": "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
    "emnist": "https://biometrics.nist.gov/cs_links/EMNIST/",
}
FASHION_MD5 = (
    "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "25c81989df183df01b3e8a0aad5dffbe",
    "bef4ecab320f06d8554ea6380940ec79",
    "bb300cfdad3c16e7a12a480ee83cd310",
)
KMNIST_MD5 = (
    "bdb82020997e1d708af4cf47b453dcf7",
    "e144d726b3acfaa3e44228e80efcd344",
    "5c965bf0a639b31b8f53240b1b52f4d7",
    "7320c461ea6c1c855c0b718fb2a4b134",
)
CHECKSUMS = {
    "fashion-mnist": dict(zip(IDX_FILES, FASHION_MD5, strict=True)),
    "kmnist": dict(zip(IDX_FILES, KMNIST_MD5, strict=True)),
    "emnist": {"gzip.zip": "58c8d27c78d21e728a6bc7b3cc06412e"},
}

CLOTHES = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"
# The small letters that are left once those that look like their capitals are merged with them.
MERGED = string.digits + string.ascii_uppercase + "abdefghnqrt"
LABEL_NAMES = {
    "mnist": dict(enumerate(string.digits)),
    "fashion-mnist": dict(enumerate(CLOTHES.split(","))),
    "kmnist": dict(enumerate(["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"])),
    "emnist-balanced": dict(enumerate(MERGED)),
    "emnist-byclass": dict(enumerate(string.digits + string.ascii_uppercase + string.ascii_lowercase)),
    "emnist-bymerge": dict(enumerate(MERGED)),
    "emnist-digits": dict(enumerate(string.digits)),
    "emnist-letters": dict(enumerate(string.ascii_lowercase, start=1)),
    "emnist-mnist": dict(enumerate(string.digits)),
}
NAMES = tuple(LABEL_NAMES)


def open_named(name: str) -> Source:
    if name == "mnist":
        files = [Path(__file__).parents[1] / "mnist" / file for file in IDX_FILES]
    else:
        files = _emnist_files(name) if name.startswith("emnist") else _downloaded(name)
    return Source("IDX", open_idx(files).splits, LABEL_NAMES[name])


def _downloaded(name: str) -> list[Path]:
    from inkgrad.data.formats.download import fetch

    return fetch(ADDRESSES[name], CHECKSUMS[name], cache_folder() / "datasets" / name)


def _emnist_files(name: str) -> list[Path]:
    """All six EMNIST sets come in one archive. Each is taken out of it when first asked for."""
    folder = cache_folder() / "datasets" / "emnist"
    files = [folder / f"{name}-{file.replace('t10k', 'test')}" for file in IDX_FILES]
    packed = folder / "gzip.zip"
    if all(file.exists() for file in files) and not packed.exists():
        return files
    if not zipfile.is_zipfile(packed) or not _extracted(packed, files):
        with zipfile.ZipFile(_downloaded("emnist")[0]) as archive:
            for file in files:
                with replacing(file) as temporary:
                    temporary.write_bytes(archive.read(f"gzip/{file.name}"))
    return files


def _extracted(packed: Path, files: list[Path]) -> bool:
    """Whether `files` are there, each as long as it is in the archive."""
    with zipfile.ZipFile(packed) as archive:
        sizes = {Path(member.filename).name: member.file_size for member in archive.infolist()}
    return all(file.exists() and file.stat().st_size == sizes.get(file.name) for file in files)
