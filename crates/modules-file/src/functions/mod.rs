//! The `file` execution functions that are about whole files and folders.

pub mod change;
mod find;
pub mod folders;
pub mod inspect;
mod manage;
pub mod nodes;

use rocksalt_core::{Function, Map, Outcome, Value, map};

use crate::{attributes, backups, checksum, selinux};

pub const FUNCTIONS: &[Function] = &[
    attributes::CHATTR,
    attributes::LSATTR,
    backups::DELETE_BACKUP,
    backups::DELETE_BACKUP.alias("remove_backup"),
    backups::LIST_BACKUPS,
    backups::LIST_BACKUPS.alias("list_backup"),
    backups::LIST_BACKUPS_DIR,
    backups::RESTORE_BACKUP,
    change::CHGRP,
    change::CHOWN,
    change::COPY,
    change::LCHOWN,
    change::LINK,
    change::MOVE,
    change::REMOVE,
    change::RENAME,
    change::SET_MODE,
    change::SYMLINK,
    change::TOUCH,
    checksum::CHECK_HASH,
    checksum::EXTRACT_HASH,
    checksum::GET_HASH,
    checksum::GET_SOURCE_SUM,
    checksum::GET_SUM,
    find::FIND,
    folders::MAKEDIRS,
    folders::MAKEDIRS_PERMS,
    folders::MKDIR,
    folders::RMDIR,
    inspect::ACCESS,
    inspect::BASENAME,
    inspect::DIRECTORY_EXISTS,
    inspect::DIRNAME,
    inspect::DISKUSAGE,
    inspect::FILE_EXISTS,
    inspect::GET_GID,
    inspect::GET_GROUP,
    inspect::GET_MODE,
    inspect::GET_UID,
    inspect::GET_USER,
    inspect::GID_TO_GROUP,
    inspect::GROUP_TO_GID,
    inspect::IS_HARDLINK,
    inspect::IS_LINK,
    inspect::JOIN,
    inspect::LSTAT,
    inspect::NORMPATH,
    inspect::OPEN_FILES,
    inspect::PARDIR,
    inspect::PATH_EXISTS_GLOB,
    inspect::READ,
    inspect::READDIR,
    inspect::READLINK,
    inspect::STATS,
    inspect::STATVFS,
    inspect::UID_TO_USER,
    inspect::USER_TO_UID,
    manage::APPLY_TEMPLATE_ON_CONTENTS,
    manage::CHECK_FILE_META,
    manage::CHECK_MANAGED,
    manage::CHECK_MANAGED_CHANGES,
    manage::CHECK_PERMS,
    manage::GET_DIFF,
    manage::GET_MANAGED,
    manage::MANAGE_FILE,
    manage::SOURCE_LIST,
    nodes::GET_DEVMM,
    nodes::IS_BLKDEV,
    nodes::IS_CHRDEV,
    nodes::IS_FIFO,
    nodes::MKNOD,
    nodes::MKNOD_BLKDEV,
    nodes::MKNOD_CHRDEV,
    nodes::MKNOD_FIFO,
    selinux::GET_SELINUX_CONTEXT,
    selinux::RESTORECON,
    selinux::SET_SELINUX_CONTEXT,
];

/// A state's return as data.
fn as_return(name: impl Into<Value>, outcome: Outcome) -> Map {
    let Outcome { result, comment, changes, extra } = outcome;
    let mut data = map! { "name" => name.into(), "changes" => changes, "comment" => comment, "result" => result };
    data.update(&extra);
    data
}
