"""One class for each kind of error, below those that DB-API 2.0 prescribes."""


class Warning(UserWarning):
    """Something failed after a commit, which stands."""


class Error(Exception):
    """The base of all of Lakelet's errors."""


class InterfaceError(Error):
    """A lake or a cursor was used after it was closed."""


class DatabaseError(Error):
    """The base of the engine's errors."""


class DataError(DatabaseError):
    """DB-API's class for bad values. See InvalidError."""


class IntegrityError(DatabaseError):
    """DB-API's class for broken constraints. See InvalidError."""


class ProgrammingError(DatabaseError):
    """The base of InvalidError and NotFoundError."""


class OperationalError(DatabaseError):
    """The base of the errors that are not the statement's fault."""


class NotSupportedError(DatabaseError):
    """The base of UnsupportedError."""


class InvalidError(ProgrammingError, DataError, IntegrityError):
    """Fix the statement, the argument or the data."""


class NotFoundError(ProgrammingError):
    """The table, namespace, version or file does not exist."""


class UnsupportedError(NotSupportedError):
    """Lakelet cannot do this correctly, and names what it is."""


class CorruptError(OperationalError):
    """A stored file is damaged or missing: repair or restore it."""


class UnavailableError(OperationalError):
    """Storage failed or is full. Nothing changed; try again."""


class ConflictError(OperationalError):
    """Another writer won. Nothing changed; run it again."""


class OutcomeUnknownError(OperationalError):
    """The commit may have landed. Look at the table's history before running it again."""


class CancelledError(OperationalError):
    """Lake.interrupt() stopped the statement. Nothing changed."""


class InternalError(DatabaseError):
    """A fault in Lakelet."""


# Tracebacks then show the names that a caller catches.
for _class in list(globals().values()):
    if isinstance(_class, type):
        _class.__module__ = "lakelet"
