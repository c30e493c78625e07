"""The calls of Juju's API that are not served on purpose, each with its cause and its cure."""

from dataclasses import dataclass

from grigri.domain.errors import Unsupported


@dataclass(frozen=True)
class Refusal:
    calls: str  # "Facade.Method", with white space between them
    cause: str
    cure: str


REFUSALS = (
    # Juju's client asks for the cloud first, and so stops before anything has been destroyed.
    Refusal(
        """Controller.CloudSpec Controller.DestroyController Controller.GetCloudSpec
        Controller.HostedModelConfigs Controller.WatchCloudSpecsChanges""",
        "Juju's client cannot act on grigri's clouds, and so cannot destroy its controller",
        "run 'grigri destroy-controller' or 'grigri kill-controller'",
    ),
    Refusal(
        "ModelManager.DumpModelsDB",
        "grigri has no MongoDB",
        "run 'grigri create-backup' for a copy of its database",
    ),
    Refusal(
        "Controller.InitiateMigration ModelManager.DumpModels",
        "grigri does not migrate models",
        "run 'export-bundle', or move the whole controller with 'grigri restore-backup'",
    ),
    Refusal(
        "Controller.DashboardConnectionInfo",
        "grigri's dashboard is part of the controller",
        "run 'grigri dashboard'",
    ),
    Refusal(
        "CredentialManager.InvalidateModelCredential",
        "grigri does not suspend a model whose credential fails, but tries again",
        "run 'update-credential' or 'set-credential'",
    ),
    Refusal(
        """ModelGeneration.AbortBranch ModelGeneration.AddBranch ModelGeneration.BranchInfo
        ModelGeneration.CommitBranch ModelGeneration.HasActiveBranch ModelGeneration.ListCommits
        ModelGeneration.ShowCommit ModelGeneration.TrackBranch""",
        "grigri has no branches, which are an experimental feature of Juju",
        "try a change with 'grigri config --dry-run', or in another model",
    ),
    Refusal(
        "ImageMetadataManager.Delete ImageMetadataManager.List ImageMetadataManager.Save",
        "grigri keeps no image metadata",
        "choose an image with the constraint image-id",
    ),
    Refusal(
        """SecretBackends.AddSecretBackends SecretBackends.RemoveSecretBackends
        SecretBackends.UpdateSecretBackends""",
        "grigri has only the internal secret backend",
        "leave the model's secret-backend at auto",
    ),
    Refusal(
        "ModelUpgrader.AbortModelUpgrade",
        "grigri's agents follow their controller, so a model has no upgrade to abort",
        "run 'grigri upgrade-model' to see which are behind",
    ),
    Refusal(
        "Application.ScaleApplications",
        "scaling is for Kubernetes models",
        "run 'add-unit' or 'remove-unit'",
    ),
    Refusal(
        "Application.SetMetricCredentials ModelConfig.SetSLALevel",
        "grigri has no metered charms and no support contracts",
        "go on without a plan or a level",
    ),
    Refusal(
        "SSHClient.PublicHostKeyForTarget SSHClient.VirtualHostname",
        "grigri's controller is no SSH jump server",
        "ask for the machine's addresses, and use ssh's own ProxyJump",
    ),
    Refusal(
        "SSHClient.ModelCredentialForSSH",
        "grigri has no Kubernetes models",
        "name a machine or a unit of a machine model",
    ),
    Refusal(
        "Storage.Import",
        "grigri does not take over a volume that it did not make",
        "run 'add-storage', and copy the data in",
    ),
    Refusal(
        """MachineManager.GetUpgradeSeriesMessages MachineManager.UpgradeSeriesComplete
        MachineManager.UpgradeSeriesPrepare MachineManager.UpgradeSeriesValidate
        MachineManager.WatchUpgradeSeriesNotifications""",
        "grigri does not upgrade a machine's base in place",
        "deploy on the new base, and remove the old units",
    ),
)


def check_not_refused(call: str) -> None:
    for refusal in REFUSALS:
        if call in refusal.calls.split():
            raise Unsupported(refusal.cause, cure=refusal.cure)
