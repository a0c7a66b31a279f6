//! Values, results and errors between the two languages.

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyMapping, PyString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use spoolcast::{Error, Inputs};

pub type Object<'py> = Bound<'py, PyAny>;

/// Raises the library's errors as `SpoolcastError`.
pub trait Raise<T> {
    fn raise(self, py: Python) -> PyResult<T>;
}

impl<T, E: Into<Error>> Raise<T> for Result<T, E> {
    fn raise(self, py: Python) -> PyResult<T> {
        self.or_else(|error| {
            let error: Error = error.into();
            let place = error.place.as_deref();
            let file = place.map(|place| &place.file);
            let line = place.map(|place| place.line);
            let column = place.map(|place| place.column);
            let arguments = (error.to_string(), to_python(py, &error.kind)?, file, line, column);
            Err(PyErr::from_value(from_package(py, "SpoolcastError")?.call1(arguments)?))
        })
    }
}

/// Raises a usage error.
pub fn refuse<T>(py: Python, message: impl std::fmt::Display) -> PyResult<T> {
    Err(Error::usage(message)).raise(py)
}

/// Gives a `SpoolcastWarning` for each message.
pub fn warn(py: Python, messages: impl IntoIterator<Item = impl std::fmt::Display>) -> PyResult<()> {
    for message in messages {
        py.import("warnings")?.call_method1("warn", (message.to_string(), from_package(py, "SpoolcastWarning")?))?;
    }
    Ok(())
}

/// A name from the package's own Python code.
pub fn from_package<'py>(py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
    py.import("spoolcast._results")?.getattr(name)
}

/// One of the package's result classes, made from the fields of a JSON object.
pub fn result<'py>(py: Python<'py>, class: &str, fields: Value) -> PyResult<Object<'py>> {
    from_package(py, class)?.call((), Some(object(py, &fields)?.cast()?))
}

/// Dictionaries, lists and scalars, as in the command line's JSON.
pub fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Object<'py>> {
    object(py, &serde_json::json!(value))
}

fn object<'py>(py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into_bound_py_any(py),
            None => number.as_f64().into_bound_py_any(py),
        },
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| object(py, item)).collect::<PyResult<_>>()?;
            Ok(PyList::new(py, items)?.into_any())
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (key, value) in fields {
                dict.set_item(key, object(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// The state of a pickle.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}

/// Reads the state of a pickle, or options.
pub fn from_json<T: DeserializeOwned>(py: Python, text: &str) -> PyResult<T> {
    serde_json::from_str(text).or_else(|error| refuse(py, error))
}

/// The variant of an enum that a word stands for.
pub fn choice<T: DeserializeOwned>(py: Python, word: &str) -> PyResult<T> {
    serde_json::from_value(word.into()).or_else(|error| refuse(py, error))
}

/// A setting's value as the command line would give it.
pub fn text_of(value: &Object) -> PyResult<String> {
    let is_word = value.is_instance_of::<PyBool>() || value.is_instance_of::<PyString>();
    match value.extract::<f64>() {
        Ok(number) if !is_word => Ok(number.to_string()),
        _ => Ok(value.str()?.to_string()),
    }
}

/// The items of a mapping, in its order; none for `None`.
pub fn items<'py>(mapping: Option<&Object<'py>>) -> PyResult<Vec<(Object<'py>, Object<'py>)>> {
    mapping.map_or(Ok(Vec::new()), |mapping| mapping.cast::<PyMapping>()?.items()?.extract())
}

/// The same, as keys and values of settings.
pub fn pairs(mapping: Option<&Object>) -> PyResult<Vec<(String, String)>> {
    items(mapping)?.iter().map(|(key, value)| Ok((key.extract()?, text_of(value)?))).collect()
}

/// One name, or several.
pub fn names(value: &Object) -> PyResult<Vec<String>> {
    match value.extract() {
        Ok(name) => Ok(vec![name]),
        Err(_) => value.try_iter()?.map(|name| name?.extract()).collect(),
    }
}

/// Files, then one text or several by name.
pub fn inputs(py: Python, files: Vec<PathBuf>, sql: Option<&Object>) -> PyResult<Inputs> {
    let read = py.detach(|| Inputs::read(files)).raise(py)?;
    let texts = match sql.map(|sql| sql.extract()) {
        Some(Ok(text)) => vec![("query".to_owned(), text)],
        _ => pairs(sql)?,
    };
    Ok(texts.iter().fold(read, |inputs, (name, text)| inputs.with_text(name, text)))
}
