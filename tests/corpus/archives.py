"""Archives, made in memory."""

import io
import tarfile
import zipfile


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:xz") as archive:
        for name, member in members.items():
            (entry := tarfile.TarInfo(name)).size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()
