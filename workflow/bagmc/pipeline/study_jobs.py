"""The folders and settings of all of a study's jobs."""

from dataclasses import asdict, replace
from pathlib import Path

from bagmc.config.loading import StudyFile
from bagmc.datasets.settings import Dataset
from bagmc.errors import InputError
from bagmc.locations import PACKAGE
from bagmc.pipeline import estimates
from bagmc.pipeline.dataset_jobs import ArtificialJobs, DatasetJobs, TableJobs, VotesJobs
from bagmc.pipeline.folders import REPORTS, WORK
from bagmc.pipeline.jobs import Job
from bagmc.pipeline.naming import JobNamer
from bagmc.pipeline.provenance import provenance, standalone_text
from bagmc.pipeline.publishing import KEPT, STUDY_COPY, Manifest
from bagmc.pipeline.run_jobs import RunJobs
from bagmc.pipeline.source_jobs import SourceJobs


class StudyJobs(RunJobs):
    def __init__(self, file: StudyFile) -> None:
        namer = JobNamer(file.study.python_path)
        sources = {
            dataset.name: SourceJobs(namer, dataset, file.study.seed)
            for dataset in file.study.datasets
            if not dataset.artificial
        }
        super().__init__(file, namer, sources)
        self.report_folder = REPORTS / self.study.name
        # The copy of the study in its report's folder stays, if the user edits it and runs it.
        runs_copy = file.path == (self.report_folder / STUDY_COPY).resolve()
        self.keeps_study_copy = runs_copy and not self._manifest().is_ours(STUDY_COPY)
        try:
            self._datasets: dict[str, DatasetJobs] = {
                dataset.name: self._jobs_of(dataset) for dataset in self.study.datasets
            }
        except InputError as error:
            raise InputError(f"{file.path or 'The study'}, {error}") from None
        used = {name for job in super().all() for name in job.code.versions}
        for step in ("aggregate", "figures"):
            used |= namer.fingerprints.of([f"bagmc.pipeline.steps.{step}"]).versions.keys()
        self._provenance = provenance(file, used & namer.fingerprints.libraries())
        self._study_text = None if self.keeps_study_copy else standalone_text(file)
        self._name_reporting_jobs()
        self.was_published = self.is_published()
        namer.memo.save()

    def _jobs_of(self, dataset: Dataset) -> DatasetJobs:
        if dataset.artificial:
            return ArtificialJobs(self._namer, self.study, dataset)
        kind = VotesJobs if dataset.votes else TableJobs
        return kind(self._namer, self.study, self.sources[dataset.name])

    def _name_work_on(self, tables: set[str]) -> None:
        for name in tables:
            self._datasets[name] = self._jobs_of(self.sources[name].dataset)
        self._name_reporting_jobs()

    def all(self, with_guesses: bool = True) -> list[Job]:
        reporting = [self.aggregate, self.figures, self.report, self.publish]
        return super().all(with_guesses) + reporting

    def is_published(self) -> bool:
        return self._manifest().is_current(str(self.publish.folder), self._namer.checksum)

    def pending(self) -> list[Job]:
        if self.is_published():
            return []
        return [job for job in self.all() if not job.done or job is self.publish]

    def kept_notices(self) -> list[str]:
        """Tell of the files that the last publication set aside."""
        return [f"notice: {sentence}" for sentence in self.publish.logged(KEPT)]

    def _manifest(self) -> Manifest:
        return Manifest.read(self.report_folder)

    def _name_reporting_jobs(self) -> None:
        study, namer = self.study, self._namer
        shapes = [each.shape for each in self._datasets.values()]
        outputs = [each.outputs for each in self._datasets.values()]
        members = max(recipe.pool.members for each in outputs for recipe in each.recipes.values())
        self.aggregate = namer.job(
            "aggregate",
            inside=WORK,
            label=f"study-{study.name}",
            subject=study.name,
            cost=estimates.summarising("aggregate", shapes, members, study),
            settings={
                # As text, since the order of a dataset's keys shows in the tables.
                "study": repr(replace(study, title="", description="", figure_style=None)),
                "credits": [[each.title, each.credit, each.differences] for each in outputs],
                "input": [self._identity(name) for name in self._datasets],
            },
            unhashed={"study": study, "datasets": outputs},
        )
        style = Path(study.figure_style) if study.figure_style else None
        self.figures = namer.job(
            "figures",
            inside=self.aggregate.folder,
            label="figures",
            subject=study.name,
            cost=estimates.summarising("figures", shapes, members, study),
            settings={"focus": study.focus, "style_checksum": style and namer.checksum(style)},
            unhashed={"style": style},
        )
        self.report = namer.job(
            "report",
            inside=self.figures.folder,
            label="report",
            subject=study.name,
            cost=estimates.summarising("report", shapes, members, study),
            settings={
                "study": study,
                "provenance": self._provenance,
                "templates": namer.checksums(PACKAGE / "report/templates"),
            },
        )
        data = {
            each.dataset.name: [{"name": name, "sha256": sha or None} for name, sha in each.sources]
            for each in outputs
            if each.table
        }
        upstream = [*super().all(), self.aggregate, self.figures, self.report]
        self.publish = namer.job(
            "publish",
            inside=self.report.folder,
            label="publish",
            subject=study.name,
            cost=estimates.COPYING,
            settings={
                "destination": self.report_folder,
                "study_text": self._study_text,
                "provenance": asdict(self._provenance)
                | {"settings": self.file.settings, "data": data},
            },
            unhashed={"jobs": [job.folder for job in upstream]},
        )

    def _identity(self, dataset: str) -> list[str]:
        """Return what decides a dataset's results, in terms that are known before it is read."""
        jobs = self.of_dataset(dataset)
        named = [job.folder.parent if job.step == "pool" else job.folder for job in jobs]
        return [folder.name for folder in dict.fromkeys(named)]
