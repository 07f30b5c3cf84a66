import time
from concurrent.futures import ThreadPoolExecutor

from arena.base.events import ignore
from arena.execution import compiling
from players.process.precompile import LAYERS_PARTS, USUAL_PARTS


def test_runs_that_start_together_on_a_new_cpu_compile_once(monkeypatch, tmp_path):
    compiled = []

    def compile_slowly(parts):
        time.sleep(0.1)
        compiled.extend(parts)

    monkeypatch.setattr(compiling, "_compile", compile_slowly)
    for number, compiler in enumerate((compiling.players, compiling.layers)):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.setitem(vars(compiler), "folder", folder)
    for cpu in ("one", "another", "one"):
        monkeypatch.setattr("numba.config.CPU_NAME", cpu)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(compiling.ensure_compiled, [ignore] * 3))
    assert compiled == [*USUAL_PARTS, *LAYERS_PARTS] * 2
