// A stand-in for the parts of UnityEngine that the package and the docs use, with Unity's signatures.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using N = System.Numerics;

namespace UnityEngine.Events
{
    public delegate void UnityAction();
}

namespace UnityEngine
{
    public class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }
    public class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }
    public class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }
    public class ContextMenu : Attribute { public ContextMenu(string itemName) { } }
    public class CreateAssetMenuAttribute : Attribute { public string menuName { get; set; } public string fileName { get; set; } public int order { get; set; } }

    public partial struct Mathf
    {
        public const float Deg2Rad = (float)(Math.PI / 180);
        public static float Abs(float f) => Math.Abs(f);
        public static float Cos(float f) => (float)Math.Cos(f);
        public static float Sin(float f) => (float)Math.Sin(f);
        public static float Tan(float f) => (float)Math.Tan(f);
    }

    public partial struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }
        public static Vector3 one => new Vector3(1, 1, 1);
        public float this[int index] => new[] { x, y, z }[index];
        public float magnitude => (float)Math.Sqrt(x * x + y * y + z * z);
        public Vector3 normalized => this / magnitude;
        public static Vector3 Scale(Vector3 a, Vector3 b) => new Vector3(a.x * b.x, a.y * b.y, a.z * b.z);
        public static Vector3 Lerp(Vector3 a, Vector3 b, float t) => a + t * (b - a);
        public static Vector3 operator +(Vector3 a, Vector3 b) => new Vector3(a.x + b.x, a.y + b.y, a.z + b.z);
        public static Vector3 operator -(Vector3 a, Vector3 b) => a + -b;
        public static Vector3 operator -(Vector3 a) => -1 * a;
        public static Vector3 operator *(float d, Vector3 a) => new Vector3(a.x * d, a.y * d, a.z * d);
        public static Vector3 operator *(Vector3 a, float d) => d * a;
        public static Vector3 operator /(Vector3 a, float d) => new Vector3(a.x / d, a.y / d, a.z / d);
    }

    public struct Quaternion
    {
        public float x, y, z, w;
        N.Quaternion Inner => new N.Quaternion(x, y, z, w);
        static Quaternion From(N.Quaternion q) => new Quaternion { x = q.X, y = q.Y, z = q.Z, w = q.W };
        public static Quaternion identity => From(N.Quaternion.Identity);
        public static Quaternion Euler(float x, float y, float z) => From(N.Quaternion.CreateFromYawPitchRoll(y * Mathf.Deg2Rad, x * Mathf.Deg2Rad, z * Mathf.Deg2Rad));
        public static Quaternion Inverse(Quaternion rotation) => From(N.Quaternion.Inverse(rotation.Inner));
        public static Quaternion Slerp(Quaternion a, Quaternion b, float t) => From(N.Quaternion.Slerp(a.Inner, b.Inner, t));
        public static float Angle(Quaternion a, Quaternion b) => 2 * (float)Math.Acos(Math.Min(1, Math.Abs(N.Quaternion.Dot(a.Inner, b.Inner)))) / Mathf.Deg2Rad;
        public static Quaternion operator *(Quaternion lhs, Quaternion rhs) => From(lhs.Inner * rhs.Inner);

        public static Vector3 operator *(Quaternion rotation, Vector3 point)
        {
            N.Vector3 turned = N.Vector3.Transform(new N.Vector3(point.x, point.y, point.z), rotation.Inner);
            return new Vector3(turned.X, turned.Y, turned.Z);
        }
    }

    public struct Ray
    {
        public Ray(Vector3 origin, Vector3 direction) { this.origin = origin; this.direction = direction.normalized; }
        public Vector3 origin { get; }
        public Vector3 direction { get; }
        public Vector3 GetPoint(float distance) => origin + distance * direction;
    }

    public struct Bounds { public Vector3 center { get; set; } public Vector3 size { get; set; } }
    public partial struct Color { public static Color white => new Color(); public static Color black => new Color(); }
    public enum PrimitiveType { Sphere }
    public enum TextAnchor { MiddleCenter }
    public enum TextAlignment { Center }

    public partial class Object
    {
        public virtual string name { get; set; }
        public static T Instantiate<T>(T original) where T : Object { throw new NotSupportedException(); }
        public static void Destroy(Object obj) => (obj as GameObject)?.SetActive(false);
    }

    public class ScriptableObject : Object { }
    public class Shader : Object { }
    public class Font : Object { public Material material { get; } = new Material(new Shader()); }
    public class Mesh : Object { public Bounds bounds { get; set; } }
    public static class Resources { public static T GetBuiltinResource<T>(string path) where T : Object => Activator.CreateInstance<T>(); }

    public partial class Material : Object
    {
        public Material(Shader shader) { this.shader = shader; }
        public Shader shader { get; }
        public Color color { get; set; }
        public int renderQueue { get; set; }
    }

    public class GameObject : Object
    {
        internal readonly List<Component> components = new List<Component>();
        public GameObject(string name) { this.name = name; transform = AddComponent<Transform>(); Engine.Objects.Add(this); }
        public Transform transform { get; }
        public bool activeSelf { get; private set; } = true;
        public T GetComponent<T>() => components.OfType<T>().FirstOrDefault();

        public T AddComponent<T>() where T : Component
        {
            if (typeof(T) == typeof(TextMesh))
                AddComponent<MeshRenderer>();
            T added = Activator.CreateInstance<T>();
            added.gameObject = this;
            components.Add(added);
            (added as Behaviour)?.Refresh();
            return added;
        }

        public void SetActive(bool value)
        {
            activeSelf = value;
            components.OfType<Behaviour>().ToList().ForEach(behaviour => behaviour.Refresh());
        }

        public static GameObject CreatePrimitive(PrimitiveType type)
        {
            var made = new GameObject(type.ToString());
            made.AddComponent<SphereCollider>();
            made.AddComponent<MeshRenderer>();
            return made;
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => gameObject.transform;
        public override string name => gameObject.name;
        public T GetComponent<T>() => gameObject.GetComponent<T>();
        public T GetComponentInChildren<T>() => GetComponent<T>();
    }

    public partial class Transform : Component
    {
        Transform above;
        public Vector3 localPosition { get; set; }
        public Quaternion localRotation { get; set; } = Quaternion.identity;
        public Vector3 localScale { get; set; } = Vector3.one;
        public Quaternion rotation => above == null ? localRotation : above.rotation * localRotation;
        public Vector3 lossyScale => above == null ? localScale : Vector3.Scale(above.lossyScale, localScale);
        public Vector3 TransformPoint(Vector3 position) => this.position + rotation * Vector3.Scale(lossyScale, position);
        public void SetParent(Transform parent, bool worldPositionStays) => above = parent;

        public Vector3 position
        {
            get { return above == null ? localPosition : above.TransformPoint(localPosition); }
            set { above = null; localPosition = value; }
        }
    }

    public class Behaviour : Component
    {
        bool switchedOn = true;
        public bool isActiveAndEnabled { get; private set; }
        public bool enabled { get { return switchedOn; } set { switchedOn = value; Refresh(); } }

        internal void Refresh()
        {
            if (isActiveAndEnabled == (switchedOn && gameObject.activeSelf))
                return;
            isActiveAndEnabled = !isActiveAndEnabled;
            Engine.Call(this, isActiveAndEnabled ? "OnEnable" : "OnDisable");
        }
    }

    public partial class MonoBehaviour : Behaviour { }
    public partial class Camera : Behaviour { public float aspect { get; set; } = 0.9f; public static Camera main => Engine.All<Camera>().FirstOrDefault(); }
    public class Collider : Component { public bool enabled { get; set; } }
    public class BoxCollider : Collider { public Vector3 center { get; set; } public Vector3 size { get; set; } = Vector3.one; }
    public class SphereCollider : Collider { public Vector3 center { get; set; } public float radius { get; set; } = 0.5f; }
    public class MeshFilter : Component { public Mesh sharedMesh { get; set; } }
    public class Renderer : Component { public Material sharedMaterial { get; set; } public bool isPartOfStaticBatch { get; } }
    public class MeshRenderer : Renderer { }

    public class TextMesh : Component
    {
        public string text { get; set; }
        public Font font { get; set; }
        public int fontSize { get; set; }
        public float characterSize { get; set; }
        public bool richText { get; set; }
        public TextAnchor anchor { get; set; }
        public TextAlignment alignment { get; set; }
    }

    public static partial class Time { public static float realtimeSinceStartup => (float)Engine.Clock(); }

    public static partial class Debug
    {
        public static void Log(object message) => Console.Error.WriteLine(message);
        public static void LogError(object message, Object context) => Engine.Errors.Add(message.ToString());
    }

    public static partial class Application
    {
        public static event Events.UnityAction onBeforeRender = delegate { };
        internal static void Render() => onBeforeRender();
    }

    /// <summary>The game loop. It is not part of Unity's interface.</summary>
    public static class Engine
    {
        public static readonly List<GameObject> Objects = new List<GameObject>();
        public static readonly List<string> Errors = new List<string>();
        public static Func<double> Clock = () => 0;

        public static List<T> All<T>() => Objects.SelectMany(made => made.components).OfType<T>().ToList();

        public static void Frame()
        {
            foreach (Behaviour behaviour in All<Behaviour>().Where(behaviour => behaviour.isActiveAndEnabled))
                Call(behaviour, "Update");
            Application.Render();
        }

        public static void Call(object behaviour, string message) =>
            behaviour.GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic | BindingFlags.Public)?.Invoke(behaviour, null);
    }
}

namespace UnityEngine.XR
{
    public enum XRNode { LeftEye, RightEye, CenterEye, Head }
    public struct InputFeatureUsage<T> { internal T value; }
    public static class InputDevices { public static InputDevice GetDeviceAtXRNode(XRNode node) => new InputDevice(); }

    public struct InputDevice
    {
        public bool TryGetFeatureValue(InputFeatureUsage<Vector3> usage, out Vector3 value) { value = usage.value; return true; }
        public bool TryGetFeatureValue(InputFeatureUsage<Quaternion> usage, out Quaternion value) { value = usage.value; return true; }
    }

    // A head 1.7 m up that faces +x, with eyes 64 mm apart.
    public static class CommonUsages
    {
        public static InputFeatureUsage<Vector3> leftEyePosition = new InputFeatureUsage<Vector3> { value = new Vector3(0, 1.7f, 0.032f) };
        public static InputFeatureUsage<Vector3> rightEyePosition = new InputFeatureUsage<Vector3> { value = new Vector3(0, 1.7f, -0.032f) };
        public static InputFeatureUsage<Vector3> centerEyePosition = new InputFeatureUsage<Vector3> { value = new Vector3(0, 1.7f, 0) };
        public static InputFeatureUsage<Quaternion> centerEyeRotation = new InputFeatureUsage<Quaternion> { value = Quaternion.Euler(0, 90, 0) };
    }
}
