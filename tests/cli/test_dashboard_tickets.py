from grigri.cli.dashboard.tickets import TICKET_SECONDS, Tickets, basic


def test_a_ticket_expires_but_the_login_that_it_gave_does_not():
    now = 0
    tickets = Tickets("admin", lambda: now)
    used, late = tickets.issue(), tickets.issue()
    login = tickets.redeem(used)
    now = TICKET_SECONDS + 1
    assert tickets.redeem(late) is None
    assert tickets.admits(basic(login["user"], login["session"]))
    assert not tickets.admits(basic("admin", used))
