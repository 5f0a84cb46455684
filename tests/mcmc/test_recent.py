from priorly.mcmc.recent import Recent


def test_the_value_used_longest_ago_is_dropped():
    recent, built = Recent(most=2), []
    for key in "abacab":
        assert recent.get(key, lambda key=key: built.append(key) or key.upper()) == key.upper()
    assert built == list("abcb")
