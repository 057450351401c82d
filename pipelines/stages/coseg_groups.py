"""Build the groups to co-segment, with their true masks."""

from ioid.coseg import drawn, groups
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    params = stage.params.coseg.groups
    if params.dataset == "demo":
        built = drawn.write_groups(stage.out / "built/photos", params.min_photos)
    else:
        built = groups.build(params.dataset, params.root, params.min_photos)
    groups.write(stage.out / "built/groups.json", built)
    instances = sum(len(member.truth.instances) for members in built.values() for member in members)
    stage.report({"groups": len(built), "photos": sum(map(len, built.values())), "instances": instances})
