"""A task's file is read afresh."""

from jaxmaxq.config import registry


def test_each_task_file_gets_the_helper_beside_it_as_it_is_now(tmp_path):
    def gravity(name, source):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "physics.py").write_text(source)
        (tmp_path / name / "task.py").write_text("from physics import gravity")
        return registry.find(f"{tmp_path / name / 'task.py'}:gravity")()

    assert gravity("earth", "def gravity(): return 10") == 10
    assert gravity("moon", "def gravity(): return 2") == 2
    assert gravity("moon", "def gravity(): return 1.6") == 1.6
