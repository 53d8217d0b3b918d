"""A test's own reads and writes. They go straight to the S3 server, unrecorded and undisturbed."""

import os
from pathlib import Path

from pyarrow import fs

from cloud.bed import client
from cloud.bed.proxy import Request, Upstream
from harness import seaweed


def _path(url: str) -> str:
    return url.removeprefix("s3://").rstrip("/")


class Objects:
    def __init__(self) -> None:
        self.files = seaweed.client(dict(os.environ))

    def put(self, url: str, data: bytes) -> None:
        with self.files.open_output_stream(_path(url), compression=None) as stream:
            stream.write(data)

    def put_with_storage_class(self, url: str, data: bytes, storage_class: str) -> None:
        server, headers = Upstream(os.environ["AWS_ENDPOINT_URL"]), {"x-amz-storage-class": storage_class}
        client.send_signed(server, Request("PUT", f"/{_path(url)}", headers, data))

    def delete(self, url: str) -> None:
        """Deletes an object, or a prefix with its directory marker."""
        if self.files.get_file_info(_path(url)).is_file:
            self.files.delete_file(_path(url))
        else:
            self.files.delete_dir(_path(url))

    def upload(self, folder: Path, url: str) -> str:
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{url}/{file.relative_to(folder)}", file.read_bytes())
        return url

    def keys(self, url: str) -> list[str]:
        found = self.files.get_file_info(fs.FileSelector(_path(url), allow_not_found=True, recursive=True))
        return sorted(info.path.removeprefix(f"{_path(url)}/") for info in found if info.is_file)

    def contents(self, url: str) -> dict[str, bytes]:
        return {key: self.files.open_input_file(f"{_path(url)}/{key}").read() for key in self.keys(url)}

    def pending_uploads(self, url: str) -> list[str]:
        bucket, _, prefix = _path(url).partition("/")
        return client.pending_uploads(Upstream(os.environ["AWS_ENDPOINT_URL"]), bucket, f"{prefix}/")
