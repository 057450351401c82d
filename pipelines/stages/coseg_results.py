"""Score another method's COCO results file on the groups."""

from ioid.coseg.api import Cosegmenter
from ioid.coseg.files import ResultsFile
from ioid.errors import InputError
from pipelines.stage import Stage
from pipelines.stages import coseg


def run(stage: Stage) -> None:
    files = stage.params.coseg.results_files
    if stage.key not in files:
        raise InputError(f"coseg.results_files does not name {stage.key!r}")
    groups = coseg.read_groups()
    photos = (member.photo for members in groups.values() for member in members)
    cosegmenter = Cosegmenter(results=ResultsFile(files[stage.key]).require_any(photos))
    for name, members in groups.items():
        coseg.write_group(cosegmenter, members, stage.out / "groups" / name)
    coseg.publish(stage, list(groups))
