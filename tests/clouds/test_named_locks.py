from grigri.clouds.named_locks import NamedLocks


def test_a_lock_is_shared_while_it_is_held_and_forgotten_afterwards():
    locks = NamedLocks()
    with locks["a"]:
        assert locks["a"].locked() and not locks["b"].locked()
        assert list(locks._locks) == ["a"]
    assert not locks._locks
