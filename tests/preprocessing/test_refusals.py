import pytest
from bad_data import CASES
from scenes import blocks, save, write_folder


@pytest.mark.parametrize("name", CASES)
def test_a_refusal_names_the_file_the_cause_and_the_fix(root, inspect, name):
    spoil, settings = CASES[name]
    write_folder(root)
    words = spoil(root)
    _, problems = inspect(root, **settings)
    messages = [str(error) for error in problems.errors]
    assert any(all(word in message for word in words) for message in messages), messages


def test_all_problems_are_listed_at_once(root, inspect):
    write_folder(root, count=8)
    save(root / "masks/0.png", blocks(0)[:20])
    save(root / "images/1.png", b"?")
    (root / "masks/2.png").unlink()
    save(root / "masks/3.png", blocks(3) * 0 + 255)
    save(root / "classes.txt", "a\nb\nc\nd\nnever seen")
    _, problems = inspect(root)
    assert {problem.kind for problem in problems} == {
        "size mismatch",
        "unreadable",
        "image without mask",
        "fully ignored mask",
        "class missing from train",
        "class missing from val",
    }
