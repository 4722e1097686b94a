"""What the jobs of a study and those of a prediction have in common."""

from collections.abc import Mapping
from pathlib import Path

from bagmc.config.loading import StudyFile
from bagmc.pipeline.jobs import Job
from bagmc.pipeline.naming import JobNamer
from bagmc.pipeline.source_jobs import SourceJobs
from bagmc.pipeline.training_jobs import JobCollection


class RunJobs:
    """Names the jobs of one run in the working folder, around the results that are there already.

    The work on a table is named by the table's content, so call `refresh` as tables are read.
    """

    _datasets: Mapping[str, JobCollection]

    def __init__(self, file: StudyFile, namer: JobNamer, sources: dict[str, SourceJobs]) -> None:
        self.file, self.study, self.sources = file, file.study, sources
        self.unread = {name for name, source in sources.items() if not source.read.done}
        self._namer = namer

    def _name_work_on(self, tables: set[str]) -> None:
        raise NotImplementedError

    def refresh(self) -> bool:
        """Name the work on the tables that have been read since. Return whether there were any."""
        if newly_read := {name for name in self.unread if self.sources[name].read.done}:
            self.unread -= newly_read
            self._name_work_on(newly_read)
        return bool(newly_read)

    def of_dataset(self, name: str, with_guesses: bool = True) -> list[Job]:
        """Return a dataset's jobs. Those that follow a table not yet read are guesses."""
        source = self.sources.get(name)
        jobs = [*source.downloads, source.read] if source else []
        if with_guesses or name not in self.unread:
            jobs += self._datasets[name].jobs.values()
        return jobs

    def all(self, with_guesses: bool = True) -> list[Job]:
        jobs = (job for name in self._datasets for job in self.of_dataset(name, with_guesses))
        return list({job.folder: job for job in jobs}.values())

    def pending(self) -> list[Job]:
        return [job for job in self.all() if not job.done]

    @property
    def costs_are_guesses(self) -> bool:
        return any(not self.sources[name].shape_is_listed for name in self.unread)

    def folders_in_use(self) -> set[Path]:
        """Return the jobs' folders. Any work on a dataset that is yet to be read may be of use."""
        unread = (self.sources[name].read.folder.parent.rglob("*") for name in self.unread)
        return {job.folder for job in self.all()}.union(*unread)
