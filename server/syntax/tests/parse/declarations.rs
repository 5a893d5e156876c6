use super::show::{expr, list, names, type_spec};
use super::*;

fn dimensions(all: &[Dimension]) -> String {
    list(all, |it| {
        let upper = if let UpperBound::Explicit(upper) = &it.upper { expr(upper) } else { format!("{:?}", it.upper) };
        it.lower.as_ref().map(|lower| expr(lower) + ":").unwrap_or_default() + &upper
    })
}

fn entity(it: &Entity) -> String {
    let shape = it.dimensions.as_ref().map(|all| format!("({})", dimensions(all))).unwrap_or_default();
    format!(
        "{}{shape}{}",
        it.name.text,
        it.initial.as_ref().map(|value| format!("={}", expr(value))).unwrap_or_default()
    )
}

fn attribute(it: &Attribute) -> String {
    match it {
        Attribute::Dimension(all) => format!("dimension({})", dimensions(all)),
        Attribute::Intent { reads, writes } => format!("intent({reads},{writes})"),
        Attribute::Keyword(keyword) => keyword.text.to_string(),
    }
}

fn declaration(it: &Declaration) -> String {
    match &it.kind {
        DeclarationKind::Entities { type_spec: written, attributes, entities } => {
            format!(
                "{}|{}|{}",
                list(written.as_slice(), |it| type_spec(it)),
                list(attributes, attribute),
                list(entities, entity)
            )
        }
        DeclarationKind::Use(it) => {
            let items = list(&it.items, |item| {
                format!("{}<{}", item.local.text, names(item.original.as_deref().cloned().as_slice()))
            });
            format!("{} {} {items}", it.module.text, it.only)
        }
        DeclarationKind::Common(all) => {
            list(all, |it| format!("/{}/{}", names(it.name.as_slice()), list(&it.members, entity)))
        }
        DeclarationKind::Implicit(rules) => {
            list(rules, |rule| format!("{} {:?}", type_spec(&rule.type_spec), rule.letters))
        }
        DeclarationKind::Equivalence(sets) => list(sets, |set| format!("({})", list(set, expr))),
        DeclarationKind::Data(sets) => list(sets, |set| {
            let values =
                list(&set.values, |(repeat, value)| format!("{}*{}", list(repeat.as_slice(), expr), expr(value)));
            format!("{}/{values}/", list(&set.objects, expr))
        }),
        other => format!("{other:?}"),
    }
}

#[test]
fn single_statements() {
    for (text, expected) in [
        (
            "real(kind=dp), dimension(0:n,*), intent(in out) :: a",
            "real(dp)|dimension(0:n,AssumedSize),intent(true,true)|a",
        ),
        ("complex*16 z(:,2:), w(..)", "Complex(Some(Bytes(16)))||z(Deferred,2:Deferred),w(AssumedRank)"),
        ("doubleprecision function(3)", "DoublePrecision||function(3)"),
        ("character*(*), a*(n+1), b(2)*8", "Character||a,b(2)"),
        ("integer, count", "Integer(None)||count"),
        ("integer :: n = 2*3, m/4/", "Integer(None)||n={2 Multiply 3},m=4"),
        ("class(*), pointer :: p => null()", "class()|pointer|p=null()"),
        ("type(real(8)), unified :: u", "real(8)|unified|u"),
        ("attributes(device) :: a", "|device|a"),
        ("dimension a(3)", "|dimension|a(3)"),
        ("parameter (n = 1, m = n)", "|parameter|n=1,m=n"),
        ("public operator(.EQ.), f", "|public|operator(==),f"),
        ("save", "|save|"),
        ("use m, only: a => b, operator(/)", "m true a<b,operator(/)<"),
        ("use, intrinsic :: m, a => b", "m false a<b"),
        ("common a, /c/ b(2), d // e", "//a,/c/b(2),d,//e"),
        ("implicit real(8) (a-b, z), logical (c)", "real(8) [(97, 98), (122, 122)],Logical(None) [(99, 99)]"),
        ("equivalence (a(1), b), (c, d)", "(a(1),b),(c,d)"),
        ("data a, b(1) /2*-1.0/ c /-k/", "a,b(1)/2*{Negate 1.0}/,c/*{Negate k}/"),
    ] {
        assert_eq!(list(&unit(&format!("module m\n{text}\nend")).declarations, declaration), expected);
    }
}

#[test]
fn headers() {
    let kernel = unit("attributes(global) launch_bounds(256, 2) recursive subroutine k(a, *) bind(c)\nend");
    assert_eq!(names(&kernel.signature.prefixes), "global,recursive");
    assert_eq!(
        (list(&kernel.signature.launch_bounds, expr), names(&kernel.signature.dummies)),
        ("256,2".into(), "a,*".into())
    );
    let function = unit("real(dp) pure function f() result(r)\nendfunction f").signature;
    assert_eq!(
        (list(function.result_type.as_slice(), type_spec), names(function.result.as_slice())),
        ("real(dp)".into(), "r".into())
    );
    let submodule = unit("submodule (a:b) c\ncontains\nmodule procedure p\nend procedure\nend");
    assert!(matches!(submodule.kind, UnitKind::Submodule { parent: Some(_), .. }));
    assert_eq!(submodule.contained[0].kind, UnitKind::SeparateProcedure);
    assert_eq!(unit("block data\nend block data").kind, UnitKind::BlockData);
    assert_eq!(unit("x = 1\nend").kind, UnitKind::Program);
}

#[test]
fn types_and_interfaces_hold_their_members() {
    let module = unit(include_str!("inputs/variety.cuf"));
    let [.., colours, shape, copy, _, _, _] = module.declarations.as_slice() else { panic!() };
    let (DeclarationKind::Enum(colours), DeclarationKind::Type(shape), DeclarationKind::Interface(copy)) =
        (&colours.kind, &shape.kind, &copy.kind)
    else {
        panic!()
    };
    assert_eq!(list(colours, entity), "red=1,green");
    assert_eq!((names(shape.extends.as_slice()), shape.components.len()), ("base".into(), 2));
    assert_eq!(list(&shape.bindings, |it| it.name.text.to_string()), "area,operator(+),release");
    assert_eq!(names(shape.bindings[0].passed_dummy.as_slice()), "self");
    assert_eq!(
        [names(copy.name.as_slice()), names(&copy.procedures), show::units(&copy.bodies)],
        ["assignment(=)", "copy", "metric[]"]
    );
}
