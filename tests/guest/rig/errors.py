"""The two ways in which the rig can fail."""


class MissingPrerequisite(Exception):
    """This host cannot boot a guest. The message says what to install."""


class GuestError(Exception):
    """A boot did not go the way that the test said it would."""
