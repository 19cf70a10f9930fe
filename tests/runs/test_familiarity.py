import numpy as np

from sslspec.io.signals import Signals
from sslspec.runs.classification.familiarity import Familiarity, reference_rows

CENTRES = 12 * np.eye(3, 8)
SURE = np.float32([[0.99, 0.01, 0]])


def blob(number, count, seed=0):
    return CENTRES[number] + np.random.default_rng([number, seed]).normal(size=(count, 8))


def test_a_crowd_without_labels_is_unfamiliar_though_a_chain_leads_to_it():
    bridge = np.linspace(CENTRES[0], CENTRES[2], 20)
    label = np.r_[[0] * 20, [-1] * 80, [1] * 20, [-1] * 200]
    familiarity = Familiarity.fit(np.concatenate([blob(0, 100), blob(1, 100), blob(2, 100), bridge]), label, None)
    assert familiarity(blob(0, 200, seed=1), SURE.repeat(200, 0))[1].mean() < 0.05
    probabilities, unfamiliar = familiarity(blob(2, 200, seed=1), SURE.repeat(200, 0))
    assert unfamiliar.all() and (probabilities.argmax(1) == 0).all()
    np.testing.assert_allclose(probabilities, [[0.5, 0.5, 0]] * 200, atol=0.01)


def test_a_new_person_is_as_familiar_as_the_others_are_to_each_other():
    group = np.arange(400) // 10
    x = np.concatenate([blob(0, 20), blob(1, 20)])[group] + np.random.default_rng(0).normal(0, 0.01, (400, 8))
    by_row, by_group = (
        Familiarity.fit(x, group // 20, g)(blob(0, 50, 1), SURE.repeat(50, 0))[1] for g in (None, group)
    )
    assert by_row.all() and by_group.mean() < 0.1


def test_the_reference_rows_hold_every_label_of_a_rare_class():
    label = np.r_[[0] * 5000, [1] * 3, [-1] * 5000]
    rows = reference_rows(Signals.from_arrays(np.ones((len(label), 1)), label), 0)
    assert np.bincount(label[rows] + 1).tolist() == [1000, 997, 3]
