"""UserManager: users and their passwords."""

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.model_documents import model_info
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.formats.times import timestamp
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Denied, NotFound
from grigri.wire.models import ShowModel
from grigri.wire.users import (
    AddUser,
    AddUserWithPassword,
    DisableUser,
    EnableUser,
    ListUsers,
    RemoveUser,
    ResetPassword,
    SetPassword,
    ShowUser,
    UserInfo,
    new_invitation,
)

USERS = Facade("UserManager", (3,), "controller")


class NewUser(Params):
    username: str
    display_name: str = ""
    password: str = ""


class NewUsers(Params):
    users: tuple[NewUser, ...] = ()


class Wanted(Entities):
    include_disabled: bool = False


class NewPassword(Params):
    tag: str
    password: str


class NewPasswords(Params):
    changes: tuple[NewPassword, ...] = ()


@USERS.method("AddUser")
async def add_users(peer: Peer, params: NewUsers) -> Json:
    async def add(user: NewUser) -> Json:
        added, invitation = {"tag": tag("user", user.username)}, new_invitation()
        if user.password:
            await peer.call(AddUserWithPassword(user.username, user.password, user.display_name))
            return added
        await peer.call(AddUser(user.username, invitation, user.display_name))
        return added | {"secret-key": invitation.encode()}

    return await results(params.users, add)


@USERS.method("UserInfo")
async def show_users(peer: Peer, params: Wanted) -> Json:
    async def show(entity: Entity) -> Json:
        try:
            return _result(await peer.call(ShowUser(untag("user", entity.tag))))
        except (Denied, NotFound):
            # python-libjuju knows that there is no such user by exactly these words.
            raise Denied("permission denied") from None

    if params.entities:
        return await results(params.entities, show)
    return {"results": [_result(it) for it in await peer.call(ListUsers(params.include_disabled))]}


@USERS.method("ModelUserInfo")
async def show_model_users(peer: Peer, params: Entities) -> Json:
    found = []
    for entity in params.entities:
        model = await peer.call(ShowModel(), untag("model", entity.tag))
        found += [{"result": user} for user in model_info(model)["users"]]
    return {"results": found}


@USERS.method("SetPassword")
async def set_passwords(peer: Peer, params: NewPasswords) -> Json:
    async def change(new: NewPassword) -> None:
        user = untag("user", new.tag)
        await peer.call(SetPassword(user, new.password))
        if user == peer.user:
            await peer.log_in(new.tag, new.password)

    return await results(params.changes, change)


@USERS.method("ResetPassword")
async def reset_passwords(peer: Peer, params: Entities) -> Json:
    async def reset(entity: Entity) -> Json:
        invitation = new_invitation()
        await peer.call(ResetPassword(untag("user", entity.tag), invitation))
        return {"tag": entity.tag, "secret-key": invitation.encode()}

    return await results(params.entities, reset)


@USERS.method("DisableUser")
async def disable_users(peer: Peer, params: Entities) -> Json:
    return await _for_each(peer, params, DisableUser)


@USERS.method("EnableUser")
async def enable_users(peer: Peer, params: Entities) -> Json:
    return await _for_each(peer, params, EnableUser)


@USERS.method("RemoveUser")
async def remove_users(peer: Peer, params: Entities) -> Json:
    return await _for_each(peer, params, RemoveUser)


async def _for_each(
    peer: Peer, params: Entities, kind: type[DisableUser | EnableUser | RemoveUser]
) -> Json:
    async def act(entity: Entity) -> None:
        await peer.call(kind(untag("user", entity.tag)))

    return await results(params.entities, act)


def _result(user: UserInfo) -> Json:
    info = {
        "username": user.user_name,
        "display-name": user.display_name,
        "access": "" if user.disabled else user.access,
        "date-created": timestamp(user.date_created),
        "last-connection": timestamp(user.last_connection),
        "disabled": user.disabled,
    }
    return {"result": info}
