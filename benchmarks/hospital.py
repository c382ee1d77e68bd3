"""Peak memory while a 1 GB video passes through the node, and to and from Orthanc. Needs Linux, and 5 GB of disk."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from pydicom.uid import MPEG4HP41

from evm_adapters.configuration import load_configuration
from evm_adapters.dicom.evidence import image_uids
from evm_adapters.dicom.images import PixelData, image_header, write_image
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.phantom import Phantom
from evm_platform.examination.identity import Patient, Study
from evm_platform.pipeline.mark.marks import Mark

sys.path.append(str(Path(__file__).parents[1]))
from tests.orthanc import Orthanc, listening, network_of_loopback_only, wait_for

VIDEO_BYTES = 10**9
GOAL_MB = 400
REPEATS = 5
WIDTH, HEIGHT, STUDY = 1280, 720, "2.25.1"
# A child's ru_maxrss starts at its parent's size, so each process reads its own high-water mark.
MEASURED_EVM = """
import atexit, sys
from evm_adapters.cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read()))
main()
"""


def write_video(path: Path, images: list[np.ndarray], study: Study, padding: int = 0) -> None:
    """Filler, which H.264 allows and decoders skip, makes a video large without making it long."""
    filler = b"\0\0\1\x0c" + b"\xff" * (padding // len(images)) + b"\x80"
    with tempfile.TemporaryFile(dir=path.parent) as file:
        with av.open(file, "w", format="mpegts") as container:
            options = {"preset": "ultrafast", "tune": "zerolatency"}
            stream = container.add_stream("libx264", 25, options, width=WIDTH, height=HEIGHT)
            for image in images:
                (coded,) = stream.encode(av.VideoFrame.from_ndarray(image))
                packet = av.Packet(bytes(coded) + filler)
                packet.stream, packet.time_base, packet.is_keyframe = stream, coded.time_base, coded.is_keyframe
                packet.pts = packet.dts = coded.pts
                container.mux(packet)
        header = image_header(Patient(id="TEST-1"), study, image_uids(False, study.uid), 1)
        write_image(header, PixelData(MPEG4HP41, file, [file.tell()], WIDTH, HEIGHT, len(images), 25), path)


def peak_mb(status: str) -> int:
    return round(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 10**6)


def main() -> None:
    with (
        network_of_loopback_only(),
        tempfile.TemporaryDirectory() as scratch,
        closing(Orthanc(Path(scratch, "orthanc"))) as orthanc,
    ):
        folder, command = Path(scratch), [sys.executable, "-c", MEASURED_EVM]
        film = Phantom(seed=4, frames=100, sites=2, size=(WIDTH // 2, HEIGHT // 2)).diagnostic
        images = [cv2.resize(film[number], (WIDTH, HEIGHT)) for number in range(100)]
        write_video(folder / "earlier.dcm", images, Study(uid="2.25.2", date="20250101"))
        write_video(folder / "video.dcm", images * REPEATS, Study(uid=STUDY, date="20260101"), VIDEO_BYTES)
        size = (folder / "video.dcm").stat().st_size / 10**9
        (folder / "evm.toml").write_text(f"""
            node = {{ port = {orthanc.node_port}, quiet_seconds = 0, send_to = "get" }}
            pacs.node = {{ url = "dicom://EVM@127.0.0.1:{orthanc.node_port}", queries = false }}
            pacs.get.url = "{orthanc.url}"
            pacs.move = {{ url = "{orthanc.url}", retrieve = "move", move_port = {orthanc.move_port} }}
            pacs.web = {{ url = "{orthanc.web_url}", timeout_seconds = 600 }}
        """)

        def show(what: str, status: str) -> None:
            video = f"{size:.2f} GB of padded H.264, {len(images) * REPEATS} frames of {WIDTH} x {HEIGHT}"
            print(f"| {what} | {peak_mb(status)} MB | {GOAL_MB} MB | peak resident memory; {video} |", flush=True)

        def measure(what: str, words: str) -> None:
            show(what, subprocess.check_output([*command, "pacs", *words.split()], cwd=folder, text=True))

        orthanc.start()
        print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
        with subprocess.Popen([*command, "node"], cwd=folder, stderr=subprocess.DEVNULL) as node:
            try:
                wait_for(lambda: listening(orthanc.node_port))
                workspace = Workspace(load_configuration(folder / "evm.toml"))
                subprocess.check_output([*command, "pacs", "send", "earlier.dcm", "--to", "node"], cwd=folder)
                marks = [Mark(site=m.site, frame=m.frame, x=2 * m.x, y=2 * m.y) for m in film.marks if m.x and m.y]
                workspace.marks.set(1, marks, "benchmark")
                measure("C-STORE to the node", "send video.dcm --to node")
                wait_for(lambda: not (later := workspace.examinations.get(2)).jobs or later.problems, 1200)
                assert workspace.reports.all(2)[-1].deliveries.get("get"), workspace.examinations.get(2).problems
                status = Path(f"/proc/{node.pid}/status").read_text()
                show("the node: receive, index, re-target, and send report and video", status)
            finally:
                node.kill()
        measure("STOW-RS to Orthanc", "send video.dcm --to web")
        for name, pacs in (("C-GET", "get"), ("C-MOVE", "move"), ("WADO-RS", "web")):
            measure(f"{name} from Orthanc", f"get {STUDY} -o fetched --from {pacs}")
            assert sum(file.stat().st_size for file in (folder / "fetched").iterdir()) > VIDEO_BYTES
            shutil.rmtree(folder / "fetched")


if __name__ == "__main__":
    main()
