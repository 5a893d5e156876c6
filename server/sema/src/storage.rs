//! How much storage a name has, and which names share it through `common` and `equivalence`.

use smol_str::SmolStr;

use crate::hir::{Expr, ExprKind};
use crate::{Attributes, Extent, Program, SymbolId};

/// Equal for two symbols that name the same memory, whatever procedure declares them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    Symbol(SymbolId),
    Common(SmolStr, CommonSlot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CommonSlot {
    /// Bytes from the start of the block.
    Offset(u64),
    /// The place in the list, where the size of an earlier member is not known.
    Position(u32),
}

impl Program {
    pub fn storage(&self, id: SymbolId) -> Storage {
        if id == SymbolId::UNKNOWN {
            return Storage::Symbol(id);
        }
        let scope = self.scope(id.scope);
        let in_common = |index: &&u32| self.symbol(id.scope.symbol(**index)).has(Attributes::IN_COMMON);
        let shared = scope.equivalences.iter().find(|set| set.contains(&id.index));
        let owner = shared.and_then(|set| set.iter().find(in_common).or(set.first())).unwrap_or(&id.index);
        if !in_common(&owner) {
            return Storage::Symbol(id.scope.symbol(*owner));
        }
        let place = scope.commons.iter().find_map(|block| {
            let position = block.members.iter().position(|member| member == owner)?;
            let offset = block.members[..position]
                .iter()
                .try_fold(0u64, |sum, earlier| sum.checked_add(self.constant_bytes(id.scope.symbol(*earlier))?));
            Some(Storage::Common(
                block.name.clone(),
                offset.map_or(CommonSlot::Position(position as u32), CommonSlot::Offset),
            ))
        });
        place.unwrap_or(Storage::Symbol(id))
    }

    /// The size of a numeric or logical variable whose bounds are constants.
    pub fn constant_bytes(&self, id: SymbolId) -> Option<u64> {
        let declared = self.declared(id);
        self.explicit_bounds(declared, &mut ())?.size()?.checked_mul(declared.ty.bytes()?)
    }

    /// Whether an array's last extent is left to the caller. Old code declares such a dummy as `a(1)`, for `a(*)`.
    /// A named constant that happens to be 1 is a true bound.
    pub fn has_assumed_size(&self, id: SymbolId) -> bool {
        let declared = self.declared(id);
        match declared.dimensions.last().map(|last| &last.upper) {
            Some(Extent::Explicit(Expr { kind: ExprKind::Integer(1), .. })) => self.symbol(id).has(Attributes::DUMMY),
            _ => declared.is_assumed_size(),
        }
    }

    /// The members of a common block as this scope or a host declares it.
    pub fn common_members(&self, scope: crate::ScopeId, block: &str) -> Vec<SymbolId> {
        let members = self.hosts(scope).find_map(|host| {
            let block = self.scope(host).commons.iter().find(|common| common.name == block)?;
            Some(block.members.iter().map(|member| host.symbol(*member)).collect())
        });
        members.unwrap_or_default()
    }
}
