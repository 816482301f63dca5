//! The names that BehaviorTree.CPP has only in one format, which a manifest's node can have in the other.

pub(crate) const ONLY_FORMAT3: [&str; 7] = [
    "SequenceStar",
    "RetryUntilSuccesful",
    "SubTreePlus",
    "BlackboardCheckInt",
    "BlackboardCheckDouble",
    "BlackboardCheckString",
    "BlackboardCheckBool",
];
pub(super) const ONLY_FORMAT4: [&str; 18] = [
    "AsyncFallback",
    "AsyncSequence",
    "LoopBool",
    "LoopDouble",
    "LoopInt",
    "LoopString",
    "ParallelAll",
    "Precondition",
    "RunOnce",
    "Script",
    "ScriptCondition",
    "SequenceWithMemory",
    "SkipUnlessUpdated",
    "Sleep",
    "TryCatch",
    "UnsetBlackboard",
    "WaitValueUpdate",
    "WasEntryUpdated",
];
