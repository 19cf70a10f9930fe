import subprocess
import sys

import pytest

from sslspec import cli
from sslspec.errors import InputError
from sslspec.runs.config_files import load_config, packaged_configs, read_options
from sslspec.runs.sweep import parse_grid

CONFIGS = "autoencoder_rn baseline classify deepcluster_rn deepcluster_vgg deepcluster_vit encoder explore pca sgssc"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--confg=pca", "did you mean --config?"),
        ("--config=pca --seed=1", "did you mean --config.seed?"),
        ("--config=explor", "did you mean explore?"),
        ("--config=pca:long", "no variant 'long'"),
        ("--config=pca --config.train.epoch=3", "did you mean --config.train.epochs?"),
        ("--config=pca --config.k=3", "did you mean --config.cluster.k?"),
        ("--config=pca --config.cluster.k=2.5", "takes a whole number"),
        ("--config=pca --config.seed=-1", "seed is -1"),
        ("--config=pca --config.data.path=a.csv b.csv", "in quotes"),
        ("--config=pca --config.data.path=absent.csv", "absent.csv"),
        ("--config=pca --workdir=s3://bucket/run", "neither a local path nor on gs://"),
        ("--config.seed=1", "needs --config"),
        ("--config=pca --config.seed", "Missing value"),
        ("--config=pca --noconfig.seed", "no flag --noconfig.seed"),
        ("--config=pca --config.seed[0]=1", "no element of a tuple"),
        ("--config=classify --config.series.model.widths[3]=1", "no element of a tuple"),
        ("--config=classify --config.series.model.widths=a,b", "takes values separated by commas"),
        ("--flagfile=absent.txt", "absent.txt"),
        ("report --workdir=. --config.seed=1", "report has no flag --config.seed"),
        ("predikt", "did you mean predict?"),
        ("predict --model=.", "needs --input"),
        ("predict --model=. --input=a.csv", "holds no model"),
        ("report --workdir=.", "not the folder of a run"),
        ("sweep --config=pca --grid=cluster.kk=1,2", "did you mean --config.cluster.k?"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(launch, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    done = launch(*words.split(), check=False)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())


def test_help_is_one_screen_and_names_every_command(launch):
    text = launch("--help").stdout
    assert len(text.splitlines()) <= 30
    assert all(f"sslspec {name}" in text for name in cli.COMMANDS if name != "train")


def test_a_terminal_without_unicode_gets_its_answer(launch, tmp_path):
    (tmp_path / "tür_433.92M_250k.cu8").write_bytes(bytes(range(256)) * 200)
    assert (
        "t?r_433"
        in launch("info", f"--input={tmp_path}/tür_433.92M_250k.cu8", env={"PYTHONIOENCODING": "ascii"}).stdout
    )


def test_the_package_and_the_parser_load_no_heavy_library():
    code = "import sys, sslspec.cli, sslspec.runs.lifecycle\n"
    code += "print(*{'jax', 'sklearn', 'scipy', 'polars'} & set(sys.modules), end='')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "")


def test_every_config_is_listed_with_a_summary():
    assert list(packaged_configs()) == CONFIGS.split()
    assert all(packaged_configs().values())


def test_overrides_take_the_type_of_their_key():
    overrides = {"train.weight_decay": "1e-4", "train.epochs": "1e2", "data.sample_rate_hz": "2e6", "data.path": "7"}
    config = load_config("configs/pca.py", overrides)
    assert (config.train.weight_decay, config.train.epochs, config.data.sample_rate_hz) == (1e-4, 100, 2e6)
    assert config.data.path == "7"
    assert read_options({"data.fft_size": "256", "data.timezone": "UTC"}) == {"fft_size": 256, "timezone": "UTC"}


@pytest.mark.parametrize(
    ("words", "key", "value"),
    [
        ("--config=deepcluster_rn --config.method.reset_head", "method.reset_head", True),
        ("--config=pca --noconfig.cluster.whiten", "cluster.whiten", False),
        ("--config=pca --config.cluster.whiten=no", "cluster.whiten", False),
        ("--config.train.epochs 1e2 --config pca", "train.epochs", 100),
        ("--config=pca --config.train.weight_decay=1e-4", "train.weight_decay", 1e-4),
        ("--config=pca --config.data.path=7", "data.path", "7"),
        ("--config=classify --config.series.model.widths[1]=8", "series.model.widths", (48, 8, 96)),
        ("--config=sgssc:paper --config.protocol.labels=132,0.5", "protocol.labels", (132, 0.5)),
        ("--config=sgssc --config.probe.kinds=linear,finetune", "probe.kinds", ("linear", "finetune")),
        ("--config=sgssc --config.probe.penalties=", "probe.penalties", ()),
        ("--flagfile=flags.txt", "cluster.k", 3),
        ("--flagfile flags.txt --config.cluster.k=4", "cluster.k", 4),
    ],
)
def test_flags_as_absl_users_write_them(tmp_path, monkeypatch, words, key, value):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags.txt").write_bytes(b"# small\r\n--config=pca\r\n\r\n--config.cluster.k=3\r\n")
    arguments = cli.parse(words.split(), cli.COMMANDS)[1]
    assert repr(load_config(arguments.config, arguments.overrides)[key]) == repr(value)


def test_a_sweeps_overrides_are_those_of_its_cells():
    words = "sweep --config=pca --grid=config=deepcluster_rn,deepcluster_vgg --config.method.reset_head"
    assert cli.parse(words.split(), cli.COMMANDS)[1].overrides == {"method.reset_head": True}


def test_ctrl_c_within_a_garbage_collection_callback_still_stops():
    code = """
import gc, signal
from sslspec import cli
from sslspec.cli.flags import Command

def work(arguments):
    once = [signal.SIGTERM]
    gc.callbacks.append(lambda *_: once and signal.raise_signal(once.pop()))
    gc.collect()
    return ["went on"]

cli.COMMANDS["work"] = Command(work)
cli.main(["work"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "sslspec: stopped\n")


def test_a_users_own_config(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from sslspec.configs import pca\n"
        "def get_config():\n    config = pca.get_config('')\n    config.cluster.k = 4\n    return config\n"
    )
    assert load_config(str(path)).cluster.k == 4
    path.write_text("def get_config(:")
    with pytest.raises(InputError, match="SyntaxError"):
        load_config(str(path))


def test_grids():
    assert parse_grid(["cluster.k=2..4", "seed=0,1"]) == {"cluster.k": ["2", "3", "4"], "seed": ["0", "1"]}
    for axes in (["seed"], ["seed=1", "seed=2"], ["seed=4..2"], ["seed=0..99999999999"]):
        with pytest.raises(InputError):
            parse_grid(axes)
