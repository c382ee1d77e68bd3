"""Peak memory while a 1 GB video passes into the node, and to and from Orthanc. Needs Linux, and 5 GB of disk."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from pydicom.uid import MPEG4HP41

from evm_adapters.configuration import load_configuration
from evm_adapters.dicom.evidence import image_uids
from evm_adapters.dicom.images import PixelData, image_header, write_image
from evm_adapters.workspace import Workspace
from evm_platform.identity import Patient, Study

sys.path.append(str(Path(__file__).parents[1]))
from tests.orthanc import Orthanc, listening, network_of_loopback_only, wait_for

VIDEO_BYTES = 10**9
GOAL_MB = 400
WIDTH, HEIGHT, STUDY = 1280, 720, "2.25.1"
# A child's ru_maxrss starts at its parent's size, so each process reads its own high-water mark.
MEASURED_EVM = """
import atexit, sys
from evm_adapters.cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read()))
main()
"""


def write_video(path: Path) -> int:
    """One frame of noise, which is costly to store, again and again."""
    noise = np.random.default_rng(0).integers(60, 200, (HEIGHT, WIDTH, 3), np.uint8)
    with tempfile.TemporaryFile(dir=path.parent) as file:
        with av.open(file, "w", format="mpegts") as container:
            stream = container.add_stream("libx264", 25, {"preset": "ultrafast", "qp": "1"}, width=WIDTH, height=HEIGHT)
            (coded,) = [*stream.encode(av.VideoFrame.from_ndarray(noise)), *stream.encode()]
            frames = -(-VIDEO_BYTES // coded.size)
            for number in range(frames):
                packet = av.Packet(bytes(coded))
                packet.stream, packet.time_base, packet.is_keyframe = stream, coded.time_base, True
                packet.pts = packet.dts = number
                container.mux(packet)
        header = image_header(Patient(id="TEST-1"), Study(uid=STUDY), image_uids(False, STUDY), 1)
        write_image(header, PixelData(MPEG4HP41, file, [file.tell()], WIDTH, HEIGHT, frames, 25), path)
    return frames


def peak_mb(status: str) -> int:
    return round(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 10**6)


def main() -> None:
    with (
        network_of_loopback_only(),
        tempfile.TemporaryDirectory() as scratch,
        closing(Orthanc(Path(scratch, "orthanc"))) as orthanc,
    ):
        folder, command = Path(scratch), [sys.executable, "-c", MEASURED_EVM]
        frames = write_video(folder / "video.dcm")
        size = (folder / "video.dcm").stat().st_size / 10**9
        (folder / "evm.toml").write_text(f"""
            method = "evm"
            node = {{ port = {orthanc.node_port}, quiet_seconds = 3600 }}
            pacs.node.url = "dicom://EVM@127.0.0.1:{orthanc.node_port}"
            pacs.get.url = "{orthanc.url}"
            pacs.move = {{ url = "{orthanc.url}", retrieve = "move", move_port = {orthanc.move_port} }}
            pacs.web = {{ url = "{orthanc.web_url}", timeout_seconds = 600 }}
        """)

        def show(what: str, status: str) -> None:
            method = f"peak resident memory; {size:.2f} GB of H.264, {frames} frames of {WIDTH} x {HEIGHT}"
            print(f"| {what} | {peak_mb(status)} MB | {GOAL_MB} MB | {method} |", flush=True)

        def measure(what: str, words: str) -> None:
            show(what, subprocess.check_output([*command, "pacs", *words.split()], cwd=folder, text=True))

        print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
        with subprocess.Popen([*command, "node"], cwd=folder, stderr=subprocess.DEVNULL) as node:
            try:
                wait_for(lambda: listening(orthanc.node_port))
                measure("C-STORE to the node", "send video.dcm --to node")
                show("the node, receiving", Path(f"/proc/{node.pid}/status").read_text())
                workspace = Workspace(load_configuration(folder / "evm.toml"))
                workspace.jobs.request(1, "index")
                wait_for(lambda: workspace.examinations.get(1).state in ("ready", "failed"), 1200)
                assert workspace.examinations.get(1).indexed, workspace.examinations.get(1).problems
                show("the node, indexing with the method evm", Path(f"/proc/{node.pid}/status").read_text())
            finally:
                node.kill()
        orthanc.start()
        measure("STOW-RS to Orthanc", "send video.dcm --to web")
        for name, pacs in (("C-GET", "get"), ("C-MOVE", "move"), ("WADO-RS", "web")):
            measure(f"{name} from Orthanc", f"get {STUDY} -o fetched --from {pacs}")
            (fetched,) = (folder / "fetched").iterdir()
            assert fetched.stat().st_size > VIDEO_BYTES
            fetched.unlink()


if __name__ == "__main__":
    main()
