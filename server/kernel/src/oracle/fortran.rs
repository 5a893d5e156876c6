//! The user's own loop and callees as a Fortran program. Only the declarations are new.

mod declarations;
mod names;
mod statements;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fortwarp_sema::hir;
use fortwarp_sema::{Program, ScopeId, SymbolId};
use fortwarp_source::Span;
use smol_str::SmolStr;

use super::data::Data;
use crate::Subject;
use crate::cuda::Translation;
use crate::extract::{cray_pairs, repointed_in};
use crate::ir::Form;
use crate::plan::Plan;

/// The program, or why gfortran cannot build this loop.
pub fn fortran_program(
    program: &Program,
    subject: Subject,
    plan: &Plan,
    translation: &Translation,
) -> Result<String, String> {
    let (Subject::Statement(procedure, statement), false) = (subject, plan.kernel.form == Form::Global) else {
        return Err("gfortran cannot build an `attributes(global)` kernel".to_owned());
    };
    let mut data = Data::new(program, plan);
    let mut procedures = String::new();
    data.repointed = repointed_in(std::slice::from_ref(statement));
    for (number, callee) in
        plan.kernel.callees.iter().enumerate().filter(|(_, own)| host_of(program, plan, **own).is_none())
    {
        let (text, _) = Unit::new(&mut data, *callee, true).callee(&format!("fw_p{number}"));
        let _ = write!(procedures, "module fw_m{number}\ncontains\n{text}end module\n");
    }
    let kernel = Unit::new(&mut data, procedure, false).kernel(statement);
    let mut main = data.allocations();
    for (id, variable) in plan.kernel.variables() {
        main += &variable.path().map(|path| data.read(id, path)).unwrap_or_default();
    }
    main += "call fw_loop\n";
    for id in translation.outputs.iter().map(|buffer| translation.variables[*buffer]) {
        main += &plan.kernel[id].path().map(|path| data.write(id, path)).unwrap_or_default();
    }
    Ok(format!(
        "{}{procedures}{kernel}program fw_main\nuse fw_data\nimplicit integer (f)\nreal(4) fw_single\n{main}end program\n",
        data.module()
    ))
}

/// The callee that contains this one, which then stays inside it and sees its variables.
fn host_of(program: &Program, plan: &Plan, procedure: ScopeId) -> Option<ScopeId> {
    program.hosts(procedure).nth(1).filter(|host| plan.kernel.callees.contains(host))
}

fn internal_name(procedure: ScopeId) -> String {
    format!("fw_q{}", procedure.index)
}

/// The variables of its host that an internal procedure names.
type Borrowed = Vec<(SmolStr, SymbolId)>;

/// The declarations that one procedure's text needs.
struct Unit<'u, 'd> {
    data: &'u mut Data<'d>,
    program: &'d Program,
    procedure: ScopeId,
    is_callee: bool,
    /// The text that is copied, with any declarations of its own.
    copied: Option<Span>,
    names: BTreeSet<SmolStr>,
    uses: BTreeSet<String>,
    /// The procedures that each written name stands for.
    called: BTreeMap<String, BTreeSet<usize>>,
    /// Those among these names whose arguments gfortran must not check.
    unchecked: BTreeSet<String>,
    borrowed: Borrowed,
    constants: String,
    locals: BTreeSet<SymbolId>,
    /// With their place in the source, as each may use an earlier one.
    statement_functions: BTreeMap<u32, String>,
    aliases: BTreeMap<u32, String>,
    replaced: Vec<(Span, String)>,
}

impl<'u, 'd> Unit<'u, 'd> {
    fn new(data: &'u mut Data<'d>, procedure: ScopeId, is_callee: bool) -> Self {
        let replaced = data.plan.kernel.replaced.iter().map(|(span, text)| (*span, (*text).to_owned())).collect();
        Self {
            program: data.program,
            data,
            procedure,
            is_callee,
            copied: None,
            names: BTreeSet::new(),
            uses: BTreeSet::new(),
            called: BTreeMap::new(),
            unchecked: BTreeSet::new(),
            borrowed: Vec::new(),
            constants: String::new(),
            locals: BTreeSet::new(),
            statement_functions: BTreeMap::new(),
            aliases: BTreeMap::new(),
            replaced,
        }
    }

    fn kernel(mut self, statement: &hir::Statement) -> String {
        let body = self.body(std::slice::from_ref(statement));
        let opening: String = self.aliases.values().map(|alias| format!("associate ({alias})\n")).collect();
        let closing = "end associate\n".repeat(self.aliases.len());
        format!("subroutine fw_loop\n{}{opening}{body}\n{closing}end subroutine\n", self.declarations())
    }

    fn callee(mut self, name: &str) -> (String, Borrowed) {
        let (program, plan, procedure) = (self.program, self.data.plan, self.procedure);
        let own: Vec<SymbolId> = program.dummies(procedure).chain(program.result(procedure)).collect();
        own.iter().for_each(|symbol| self.name(&program.symbol(*symbol).name, *symbol));
        let mut body = self.body(&program.body(procedure).statements) + "\ncontains\n";
        for inner in plan.kernel.callees.iter().filter(|inner| host_of(program, plan, **inner) == Some(procedure)) {
            let (text, borrowed) = Unit::new(self.data, *inner, true).callee(&internal_name(*inner));
            borrowed.iter().for_each(|(name, id)| self.name(name, *id));
            body += &text;
        }
        for (pointer, pointee) in cray_pairs(program, procedure) {
            if self.locals.contains(&pointer) {
                self.name(&program.symbol(pointee).name, pointee);
            }
        }
        let prefixes =
            ["pure", "impure", "elemental"].into_iter().filter(|prefix| program.scope(procedure).has_prefix(prefix));
        let dummies: Vec<&str> = program.dummies(procedure).map(|dummy| program.symbol(dummy).name.as_str()).collect();
        let (keyword, result) = match program.result(procedure) {
            Some(result) => ("function", format!(" result({})", program.symbol(result).name)),
            None => ("subroutine", String::new()),
        };
        let prefixes: String = prefixes.map(|prefix| format!("{prefix} ")).collect();
        let (dummies, body) = (dummies.join(", "), body.trim_end_matches("contains\n"));
        let text =
            format!("{prefixes}{keyword} {name}({dummies}){result}\n{}{body}end {keyword}\n", self.declarations());
        (text, self.borrowed)
    }
}
