import pytest

from tools.shipping import User, copy_project


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A fresh clone of the working tree. Tests must not change it."""
    return copy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def tarball(project, tmp_path_factory):
    return User(tmp_path_factory.mktemp("builder")).build(project)


@pytest.fixture(scope="session")
def installed(tarball, tmp_path_factory):
    """A user who has installed the tarball."""
    user = User(tmp_path_factory.mktemp("installed"))
    user.install(tarball)
    return user


@pytest.fixture
def user(tmp_path_factory):
    return User(tmp_path_factory.mktemp("home"))
