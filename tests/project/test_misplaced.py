"""An edit that seems to translate another source is kept, flagged, and not repeated."""

import pytest
from projects import Translation


@pytest.fixture(params=["a.srt", "a.txt", "a.html"])
def project(request, tmp_path):
    return Translation(tmp_path, request.param)


@pytest.mark.parametrize("returned", ["THE PASSWORD IS REQUIRED.", "THE PASSWORD IS NEEDED."])
def test_a_copy_from_before_the_source_changed(project, returned):
    project.translate("Open it.", "The password is required.", "Close it.")
    project.edit("THE PASSWORD IS REQUIRED.", returned)
    copy = project.out.read_text().replace("OPEN IT.", "Otvori.")
    project.edit(returned, "THE PASSWORD IS REQUIRED.")
    project.translate("Open it.", "Something else.", "Close it.")
    project.translate("Open it.", "Never delete the backups.", "Close it.")
    project.out.write_text(copy)
    project.translate("Open it.", "Never delete the backups.", "Close it.", "Go. Never delete the backups.")
    assert project.holds("Otvori.", returned, "GO. NEVER DELETE THE BACKUPS.")
    [reason] = project.reasons()
    assert "an earlier version" in reason


def test_an_ordinary_edit_after_a_small_change_is_no_outdated_copy(project):
    project.translate("Open the file now.")
    project.translate("Open the files now.")
    project.edit("OPEN THE FILES NOW.", "OPEN THE FILES SOON.")
    project.translate("Open the files now.")
    assert project.reasons() == []


def test_two_segments_joined_and_the_next_split(project):
    texts = "Open the file.", "Save the document.", "Delete all backups. Close the window.", "It is ready."
    project.translate(*texts)
    project.edit("DELETE ALL BACKUPS. ", "")
    project.edit("SAVE THE DOCUMENT.", "DELETE ALL BACKUPS.")
    project.edit("OPEN THE FILE.", "OPEN THE FILE. SAVE THE DOCUMENT.")
    project.edit("IT IS READY.", "Gotovo je.")
    project.translate(*texts, "Go. Save the document.")
    assert project.holds("GO. SAVE THE DOCUMENT.")
    assert [segment.state for segment in project.segments()] == [*["flagged"] * 3, "edited", "draft"]
