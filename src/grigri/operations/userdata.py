"""Reading the text of cloudinit-userdata."""

from grigri.domain.userdata import UserData


def read_userdata(text: str) -> UserData:
    del text
    return UserData()
